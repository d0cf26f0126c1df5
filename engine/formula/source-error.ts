/** An error at an offset of the source. `formula.ts` converts the offset to a line and column. */
export class FormulaSourceError extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}
