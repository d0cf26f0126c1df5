export const limits = {
  characters: 8192,
  /** Of brackets, and of lists inside lists. */
  nesting: 100,
  /** Of the syntax tree, where each operator of `a + b + c` adds a level. */
  depth: 500,
  /** Operations and list items in one evaluation. */
  steps: 100_000,
} as const;
