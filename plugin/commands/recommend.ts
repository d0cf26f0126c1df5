import { defineCommand } from "../../engine/cli/command.ts";
import { connectToCluster } from "../cli/connect.ts";
import { CLUSTER_FLAGS } from "../cli/flags.ts";
import { serializeValue } from "../cli/output.ts";
import { getTerminal, printLines } from "../cli/terminal.ts";
import { findObject } from "../cluster/objects.ts";
import { parseReferences } from "../cluster/reference.ts";
import { requestExplanation, type UnavailableReason } from "../explain/request.ts";
import { applyServiceTime, buildRecommendation } from "../recommend/recommendation.ts";
import { renderRecommendation } from "../recommend/render.ts";
import { parseDurationOption, parseNumberOption, parseTargetWaitOption } from "../simulate/options.ts";

const UNAVAILABLE_CAUSES: Record<UnavailableReason, string> = {
  notInstalled: "keda-ts is not installed, and KEDA keeps no rates: install it in observe mode, or use simulate",
  forbidden: "it requires permission to create, watch and delete explanations.keda-ts.dev here",
  down: "the controller is not running",
  timeout: "the controller did not respond",
  serverOutdated: "the server is older than this plugin",
  pluginOutdated: "this plugin is older than the server",
};

export default defineCommand({
  meta: {
    description:
      "Judge a live ScaledObject's target value against a wait target, by simulating the rates that the controller has " +
      "observed, and print a patch. Exits 1 if there is too little data.",
  },
  args: {
    name: { type: "positional", multiple: true, description: "NAME" },
    "target-wait": { type: "string", valueHint: "TIME", description: "The p99 wait that messages may have; required" },
    "service-time": {
      type: "string",
      valueHint: "TIME",
      description: "A replica's time for one message; else the observed one",
    },
    rate: { type: "string", valueHint: "N", description: "The messages per second; else the observed rate" },
    startup: { type: "string", valueHint: "TIME", description: "The pods' start-up time; else the observed one" },
    output: { type: "enum", alias: "o", options: ["json", "yaml"], description: "The format" },
    ...CLUSTER_FLAGS,
  },
  examples: ["kubectl keda recommend orders --target-wait 30s"],
  async run({ args }): Promise<number> {
    const [reference, ...extraReferences] = parseReferences(args.name);
    if (!reference || extraReferences.length > 0) throw new Error("recommend takes one name");
    if (args["target-wait"] === undefined) throw new Error("give --target-wait, the time that a message may wait");
    const targetWaitMs = parseTargetWaitOption(args["target-wait"]);
    const startupMs = args.startup === undefined ? undefined : parseDurationOption("startup", args.startup);
    const serviceTimeMs =
      args["service-time"] === undefined ? undefined : parseDurationOption("service-time", args["service-time"]);
    if (serviceTimeMs === 0) throw new Error("--service-time must be above 0");
    const arrivalRate = args.rate === undefined ? undefined : parseNumberOption("rate", args.rate);
    if (arrivalRate === 0) throw new Error("--rate must be above 0");
    const connection = connectToCluster(args);
    const object = await findObject(connection, reference);
    if (object.kind !== "ScaledObject") throw new Error("recommend takes a ScaledObject, not a ScaledJob");
    const { response, cleanup } = await requestExplanation(connection.kube, object, { measureRates: true });
    await cleanup;
    if (typeof response === "string") throw new Error(`cannot get the observed rates: ${UNAVAILABLE_CAUSES[response]}`);
    const { rates, pollResults } = response;
    if (!rates) throw new Error(`cannot get the observed rates: ${UNAVAILABLE_CAUSES.serverOutdated}`);
    // The busiest backlog decides the count.
    const [backlog] = rates.backlogs.toSorted((a, b) => (b.meanArrivalRate ?? 0) - (a.meanArrivalRate ?? 0));
    if (!backlog)
      throw new Error("no trigger reads a backlog with an AverageValue target, or the object is paused or invalid");

    const sample = pollResults[backlog.triggerIndex];
    const source = sample?.ok
      ? { includesInFlight: sample.includesInFlight, partitionCount: sample.replicaCap?.replicas }
      : {};
    const startupSeconds = startupMs === undefined ? rates.startupSeconds : startupMs / 1000;
    const recommendation = buildRecommendation({
      object,
      backlog: serviceTimeMs ? applyServiceTime(backlog, serviceTimeMs) : backlog,
      startupSeconds,
      arrivalRate,
      targetWaitMs,
      source,
    });
    if (args.output) printLines(serializeValue(recommendation, args.output));
    else printLines(renderRecommendation(object, recommendation, targetWaitMs, getTerminal().width));
    return recommendation.verdict === "insufficientData" ? 1 : 0;
  },
});
