import { type Logger, pino } from "pino";

/** JSON lines on stdout. Messages are fixed texts; values go in fields. */
export const log: Logger = pino(
  { base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
  process.stdout,
);
