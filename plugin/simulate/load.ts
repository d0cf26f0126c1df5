// The load that simulate's flags select.
import { basename } from "node:path";
import type { Flags, FlagValues } from "../../engine/cli/command.ts";
import { generateLoad, LOAD_SHAPES, type LoadShape } from "../../engine/simulation/loads.ts";
import { MAX_DURATION_SECONDS } from "../../engine/simulation/scenario.ts";
import { readSources, withFileErrorContext } from "../manifests/files.ts";
import type { Load } from "./arrivals.ts";
import { parseDurationOption, parseNumberOption } from "./options.ts";

export const LOAD_FLAGS = {
  trace: { type: "string", valueHint: "FILE", description: "The load, as CSV with the columns time and arrivals" },
  column: { type: "string", valueHint: "NAME", description: "With --trace, the column of message counts" },
  load: { type: "enum", options: [...LOAD_SHAPES], description: "A built-in load" },
  rate: { type: "string", valueHint: "N", description: "With --load, the mean messages per second (default 10)" },
  seed: { type: "string", valueHint: "N", description: "With --load, selects another random load (default 0)" },
  prometheus: { type: "string", valueHint: "URL", description: "Read the load from this server, with --query" },
  query: { type: "string", valueHint: "PROMQL", description: "With --prometheus, a query for messages per second" },
  duration: {
    type: "string",
    valueHint: "TIME",
    description: "The length of --load or --query (default 1h, and 24h for daily and --query)",
  },
} as const satisfies Flags;

type LoadFlags = FlagValues<typeof LOAD_FLAGS>;

const SOURCE_FLAGS = ["trace", "load", "prometheus"] as const;
const DEPENDENT_FLAGS: [keyof typeof LOAD_FLAGS, string[]][] = [
  ["column", ["trace"]],
  ["rate", ["load"]],
  ["seed", ["load"]],
  ["query", ["prometheus"]],
  ["duration", ["load", "prometheus"]],
];

async function readTrace(path: string, column: string | undefined): Promise<Load> {
  const [{ parseTrace }, [source]] = await Promise.all([import("./trace.ts"), readSources([path])]);
  return {
    ...(await withFileErrorContext("read", path, () => parseTrace(source?.text ?? "", column))),
    description: basename(path),
  };
}

export async function resolveLoad(flags: LoadFlags, now: number): Promise<Load> {
  const [selected = "", ...others] = SOURCE_FLAGS.filter((name) => flags[name] !== undefined);
  if (!selected || others.length > 0) throw new Error("give one load: --trace FILE, --load SHAPE or --prometheus URL");
  const unused = DEPENDENT_FLAGS.find(([name, sources]) => flags[name] !== undefined && !sources.includes(selected));
  if (unused) throw new Error(`--${unused[0]} has no effect with --${selected}`);
  if (flags.trace !== undefined) return readTrace(flags.trace, flags.column);

  const defaultDuration = flags.load && flags.load !== "daily" ? "1h" : "24h";
  const seconds = Math.ceil(parseDurationOption("duration", flags.duration ?? defaultDuration) / 1000);
  if (seconds < 1 || seconds > MAX_DURATION_SECONDS)
    throw new Error(`--duration must be from 1s to ${MAX_DURATION_SECONDS / 86_400}d`);
  if (flags.prometheus !== undefined) {
    if (!flags.query) throw new Error("--prometheus needs --query, such as sum(rate(messages_published_total[1m]))");
    return (await import("./prometheus.ts")).fetchPrometheusLoad(flags.prometheus, flags.query, seconds, now);
  }
  const [rate, seed] = [parseNumberOption("rate", flags.rate ?? "10"), parseNumberOption("seed", flags.seed ?? "0")];
  return {
    arrivals: generateLoad(flags.load as LoadShape, { rate, seconds, seed }),
    description: `the ${flags.load} load`,
    notes: [],
  };
}
