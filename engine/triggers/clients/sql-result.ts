import { parseDecimal } from "../../util/decimal.ts";
import { TriggerError } from "../../util/errors.ts";
import type { MetricSample } from "../definition.ts";

/** Each cell is the server's text, or null. */
export type Rows = (string | null)[][];

/** Keeps the first two rows of a streamed result, which is all that `toMetricSample` needs. */
export class RowCollector {
  readonly #rows: Rows = [];
  readonly #result = Promise.withResolvers<Rows>();
  readonly promise = this.#result.promise;

  readonly addRow = (row: Rows[number]): void => {
    if (this.#rows.length < 2) this.#rows.push(row);
  };

  readonly finish = (): void => this.#result.resolve(this.#rows);

  /** A result that exceeds the size limit after its first row still has a value. */
  readonly fail = (error: unknown): void => {
    const isTruncated = error instanceof TriggerError && error.code === "response-too-large" && this.#rows.length > 0;
    if (isTruncated) this.finish();
    else this.#result.reject(error);
  };
}

function createResultError(result: string, remediation = "select one number"): TriggerError {
  return new TriggerError("invalid-response", `the query returned ${result}`, { remediation });
}

export function toMetricSample(rows: Rows): MetricSample {
  const [row] = rows;
  if (!row) throw createResultError("no row", "use SELECT COALESCE((QUERY), 0) if that means 0");
  if (row.length !== 1) throw createResultError(`${row.length} columns`);
  const [cell = ""] = row;
  if (cell === null) throw createResultError("NULL", "use COALESCE(VALUE, 0) if that means 0");
  const value = parseDecimal(cell);
  if (value === undefined) throw createResultError("a value that is not a number");
  const warning = rows.length > 1 ? "the query returned several rows, and only the first is used" : undefined;
  return { value, warning, details: [{ label: "query result", value }] };
}
