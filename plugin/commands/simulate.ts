import { isError } from "../../engine/admission/finding.ts";
import { validateSpec } from "../../engine/admission/validate.ts";
import { defineCommand } from "../../engine/cli/command.ts";
import { resolveScalingConfig } from "../../engine/scaling/config.ts";
import type { Scenario } from "../../engine/simulation/scenario.ts";
import { comparePolicies, findLoadTrigger } from "../../engine/simulation/simulate.ts";
import { serializeValue } from "../cli/output.ts";
import { getTerminal, printLines } from "../cli/terminal.ts";
import { parseReferences } from "../cluster/reference.ts";
import { admitManifest, readValidManifests, selectManifest } from "../explain/from-file.ts";
import { createTimeBasedReader } from "../explain/time-based-triggers.ts";
import { LOAD_FLAGS, resolveLoad } from "../simulate/load.ts";
import { parseDurationOption, parseNumberOption, parseTargetWaitOption } from "../simulate/options.ts";
import { describeOtherTriggers } from "../simulate/other-triggers.ts";
import { renderSimulation } from "../simulate/render.ts";
import { buildSimulationReport } from "../simulate/report.ts";
import { renderSimulationSvg } from "../simulate/svg.ts";

export default defineCommand({
  meta: {
    description:
      "Replay a load through the scaling decision, with no cluster. Compare the wait and the cost of a ScaledObject on " +
      "keda-ts, on KEDA, and with a wait target.",
  },
  args: {
    name: { type: "positional", multiple: true, required: false, description: "NAME, if the file has several objects" },
    filename: {
      type: "string",
      alias: "f",
      multiple: true,
      valueHint: "FILE",
      description: "The manifest; - is stdin",
    },
    ...LOAD_FLAGS,
    "service-time": {
      type: "string",
      valueHint: "TIME",
      description: "A replica's mean time for one message; required",
    },
    startup: {
      type: "string",
      valueHint: "TIME",
      default: "10s",
      description: "From a scale-up until a replica consumes",
    },
    "target-wait": { type: "string", valueHint: "TIME", description: "Also simulate this keda-ts.dev/target-wait" },
    partitions: { type: "string", valueHint: "N", description: "The Kafka partitions, which cap the replicas" },
    "in-flight": {
      type: "boolean",
      description: "The metric counts messages in flight, as for SQS or RabbitMQ over HTTP",
    },
    namespace: { type: "string", alias: "n", valueHint: "NAME", description: "Select the object in this namespace" },
    output: { type: "enum", alias: "o", options: ["json", "yaml", "svg"], description: "The format" },
  },
  examples: [
    "kubectl keda simulate -f orders.yaml --load bursty --service-time 500ms",
    "kubectl keda simulate -f orders.yaml --trace day.csv --service-time 2s --target-wait 1m",
  ],
  async run({ args }): Promise<void> {
    const [reference, ...extraReferences] = parseReferences(args.name);
    if (args.filename.length === 0 || extraReferences.length > 0)
      throw new Error("simulate takes one object from -f FILE");
    if (args["service-time"] === undefined)
      throw new Error("give --service-time, a replica's mean time for one message");
    if (args.trace === "-" && args.filename.includes("-"))
      throw new Error("-f and --trace cannot both read standard input");
    const targetWaitMs = args["target-wait"] === undefined ? undefined : parseTargetWaitOption(args["target-wait"]);
    const worker = {
      serviceTimeMs: parseDurationOption("service-time", args["service-time"]),
      startupMs: parseDurationOption("startup", args.startup),
      partitionCount: Math.floor(parseNumberOption("partitions", args.partitions ?? "0")) || undefined,
      includesInFlight: args["in-flight"],
    };
    const object = admitManifest(selectManifest(await readValidManifests(args.filename), reference, args));
    if (object.kind !== "ScaledObject") throw new Error("simulate takes a ScaledObject, not a ScaledJob");
    const load = await resolveLoad(args, Date.now());
    const { arrivals, startTime } = load;
    const validationErrors = validateSpec(object, { mode: "direct" }).filter(isError);
    const config = resolveScalingConfig(object, { validationErrors, now: startTime });
    load.notes.push(...describeOtherTriggers(config, findLoadTrigger(config)));

    const scenario: Scenario = { ...worker, arrivals, startTime, readOtherTrigger: createTimeBasedReader(object) };
    const subject = { name: object.metadata.name, maxReplicas: config.maxReplicas };
    const report = buildSimulationReport(subject, load, scenario, comparePolicies(config, scenario, targetWaitMs));
    if (args.output === "svg") printLines(renderSimulationSvg(report));
    else printLines(args.output ? serializeValue(report, args.output) : renderSimulation(report, getTerminal()));
  },
});
