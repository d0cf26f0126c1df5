// A load from CSV: a column of message counts, and optionally a column of times.
import Papa from "papaparse";
import { sanitizeForMessage } from "../../engine/admission/finding.ts";
import { type Load, spreadArrivals } from "./arrivals.ts";

const TIME_HEADING = /^(seconds?|time|timestamp|date|datetime)\b/i;
const COUNT_HEADING = /^(arrivals|messages|requests|count)\b/i;
const DATE_TIME = /^(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d?\d)(:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-]\d\d:?\d\d)?$/;
/** Unix times above this are in milliseconds. */
const MAX_UNIX_SECONDS = 1e11;
const MIN_UNIX_SECONDS = 1e9;

interface CsvRow {
  line: number;
  cells: string[];
}

/** Accepts `1 234`, `1,234,567`, `12.0` and `1.2E+03`. `1,234` and `1.234` may be fractions, so they are not accepted. */
function parseWholeNumber(text: string): number | undefined {
  if (/^\d(\.\d+)?E\+\d+$/i.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  const digits = /^\d{1,3}(?:(?:[\s'’]\d{3})+|(?:,\d{3}){2,}|(?:\.\d{3}){2,})$/.test(text)
    ? text.replace(/\D/g, "")
    : /^\+?(\d+)(?:[.,]0{1,2})?$/.exec(text)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** A time without a zone is UTC. */
function parseSeconds(text: string): number | undefined {
  const [, year, month, day, hour = "", rest, zone = "Z"] = DATE_TIME.exec(text) ?? [];
  if (year)
    return (
      Date.parse(`${year}-${month}-${day}T${hour.padStart(2, "0")}${rest}${zone.replace("UTC", "Z")}`) / 1000 ||
      undefined
    );
  const value = parseWholeNumber(text);
  return value !== undefined && value > MAX_UNIX_SECONDS ? value / 1000 : value;
}

function findColumns(
  rows: CsvRow[],
  column: string | undefined,
): { dataRows: CsvRow[]; countIndex: number; timeIndex: number } {
  const isCountHeading = (cell: string): boolean =>
    column === undefined ? COUNT_HEADING.test(cell) : cell.toLowerCase() === column.toLowerCase();
  const firstDataIndex = rows.findIndex(({ cells }) => cells.some((cell) => parseSeconds(cell) !== undefined));
  // A title may come before the header.
  const headerIndex = rows
    .slice(0, Math.max(0, firstDataIndex))
    .findLastIndex(({ cells }) => cells.some(isCountHeading));
  const header = rows[headerIndex]?.cells;
  if (header) {
    if (header.filter(isCountHeading).length > 1)
      throw new Error("several columns could be the arrivals: select one with --column");
    const timeIndex = header.findIndex((cell) => TIME_HEADING.test(cell));
    return { dataRows: rows.slice(headerIndex + 1), countIndex: header.findIndex(isCountHeading), timeIndex };
  }
  if (firstDataIndex < 0) throw new Error("it has no row of numbers");
  const columnCount = rows[0]?.cells.findLastIndex(Boolean) ?? 0;
  if (column === undefined && firstDataIndex === 0 && columnCount <= 1)
    return { dataRows: rows, countIndex: columnCount, timeIndex: columnCount - 1 };
  throw new Error(
    `no column is named ${column ?? "arrivals, messages, requests or count"}: name the column of counts with --column`,
  );
}

function parseCell({ line, cells }: CsvRow, index: number, parse: typeof parseSeconds, expected: string): number {
  const value = parse(cells[index] ?? "");
  if (value !== undefined) return value;
  throw new Error(`line ${line}, column ${index + 1}: "${sanitizeForMessage(cells[index] ?? "")}" is not ${expected}`);
}

/** Each row counts the arrivals in one interval, whose length is the shortest gap between two times, or 1 s. */
export function parseTrace(csv: string, column?: string): Omit<Load, "description"> {
  // The parser assumes one kind of line ending.
  const text = csv.replace(/\r\n?/g, "\n");
  const { delimiter } = Papa.parse(text, { preview: 50, skipEmptyLines: "greedy" }).meta;
  const { data, errors } = Papa.parse<string[]>(text, { delimiter });
  const [error] = errors;
  if (error) throw new Error(`line ${(error.row ?? 0) + 1}: ${error.message}`);
  const rows = data
    .map((cells, index) => ({ line: index + 1, cells: cells.map((cell) => cell.trim()) }))
    .filter(({ cells }) => cells.some(Boolean));
  const { dataRows, countIndex, timeIndex } = findColumns(rows, column);
  const samples = dataRows
    .map((row, index) => ({
      line: row.line,
      time:
        timeIndex < 0
          ? index
          : parseCell(row, timeIndex, parseSeconds, "a number of seconds, or a time such as 2027-03-01 09:00:00"),
      count: parseCell(row, countIndex, parseWholeNumber, "a whole number without a thousands separator"),
    }))
    .sort((a, b) => a.time - b.time);
  const start = samples[0]?.time ?? 0;
  let shortestGap = Number.POSITIVE_INFINITY;
  for (const [index, { line, time }] of samples.slice(1).entries()) {
    const previous = samples[index] as (typeof samples)[number];
    if (time === previous.time) throw new Error(`lines ${previous.line} and ${line} have the same time`);
    shortestGap = Math.min(shortestGap, time - previous.time);
  }
  const intervalSeconds = samples.length > 1 ? Math.max(1, Math.round(shortestGap)) : 1;
  return {
    arrivals: spreadArrivals(
      samples.map(({ time, count }) => ({ second: time - start, count })),
      intervalSeconds,
    ),
    startTime: start >= MIN_UNIX_SECONDS ? start * 1000 : undefined,
    notes:
      intervalSeconds > 1
        ? [`Each row is spread evenly over ${intervalSeconds} s, so shorter bursts are not simulated.`]
        : [],
  };
}
