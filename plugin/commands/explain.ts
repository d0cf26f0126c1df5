import { defineCommand } from "../../engine/cli/command.ts";
import type { Report } from "../../engine/explain/report.ts";
import { CLUSTER_FLAGS, parseReplicas, parseTime } from "../cli/flags.ts";
import { getTerminal, printLines } from "../cli/terminal.ts";
import { parseReferences } from "../cluster/reference.ts";

const JIT_THRESHOLD_SCALE = 16;

export default defineCommand({
  meta: {
    description:
      "Explain a workload's replica count: each trigger's metric and desired replicas, the limits and timers applied, " +
      "and what happens next. With --set, --replicas, -f or a future --at, simulate the steady state instead.",
  },
  args: {
    name: { type: "positional", multiple: true, required: false, description: "NAME, scaledjob/NAME or deploy/NAME" },
    watch: { type: "boolean", alias: "w", description: "Refresh until interrupted" },
    output: { type: "enum", alias: "o", options: ["json", "yaml"], description: "The format" },
    filename: {
      type: "string",
      alias: "f",
      multiple: true,
      valueHint: "FILE",
      description: "Take the object from a file, which needs no cluster; - is stdin",
    },
    set: {
      type: "string",
      multiple: true,
      valueHint: "TRIGGER=VALUE",
      description: 'Simulate this metric value, or "error". TRIGGER is a name, an index or a type; may repeat',
    },
    replicas: { type: "string", valueHint: "N", description: "Simulate this replica count" },
    at: {
      type: "string",
      valueHint: "TIME",
      description: "A past time to look up (03:12, -2h), or one to simulate (2027-03-01T09:00Z, +2h)",
    },
    probe: {
      type: "boolean",
      description: "With -f, read the real sources from this machine; exits 1 if a read fails",
    },
    "allow-identity": {
      type: "boolean",
      description: "With --probe, let the file use this machine's cloud identity, Vault token and files",
    },
    ...CLUSTER_FLAGS,
  },
  examples: [
    "kubectl keda explain orders",
    "kubectl keda explain scaledjob/reports -w",
    "kubectl keda explain deploy/checkout --at 03:12",
    "kubectl keda explain orders --set rabbitmq=5000",
    "kubectl keda explain -f orders.yaml --set 0=40 --replicas 10",
    "kubectl keda explain -f orders.yaml --probe",
  ],
  async run({ args }): Promise<unknown> {
    const [reference, ...extraReferences] = parseReferences(args.name);
    if (extraReferences.length > 0) throw new Error('explain takes one name; "kubectl keda get" lists several');
    const now = Date.now();
    const whatIf = { overrides: args.set, replicas: parseReplicas(args.replicas), at: parseTime(args.at, now) };
    const isFile = args.filename.length > 0;
    if (args.probe && !isFile) throw new Error("--probe needs -f FILE: a live object is read by its controller");
    if (args["allow-identity"] && !args.probe) throw new Error("--allow-identity needs --probe");
    if (args.watch && args.filename.includes("-")) throw new Error("-w cannot read standard input twice: give a file");

    let explain: () => Promise<Report>;
    if (isFile) {
      const { explainFile, fetchLiveReplicas } = await import("../explain/from-file.ts");
      explain = () => explainFile(reference, whatIf, args, fetchLiveReplicas);
    } else {
      if (!reference) throw new Error('give a NAME, or -f FILE; "kubectl keda get" lists the names');
      // The command ends before JIT compilation repays its CPU time.
      if (!args.watch) globalThis.Bun?.unsafe.setJITPolicy(JIT_THRESHOLD_SCALE);
      const { explainInCluster, explainPast } = await import("../explain/from-cluster.ts");
      const connection = (await import("../cli/connect.ts")).connectToCluster(args);
      const { at } = whatIf;
      const hasOverrides = whatIf.overrides.length > 0 || whatIf.replicas !== undefined;
      if (at !== undefined && at < now && !hasOverrides) explain = () => explainPast(connection, reference, at);
      else
        explain = () => explainInCluster(connection, reference, hasOverrides || at !== undefined ? whatIf : undefined);
    }

    if (args.watch) return (await import("../explain/watch.ts")).watchReport(explain, args.output);
    const report = await explain();
    if (args.output) printLines((await import("../cli/output.ts")).serializeValue(report, args.output));
    else printLines((await import("../explain/render.ts")).renderReport(report, getTerminal()));
    return args.probe && report.triggers.some(({ error }) => error !== null) ? 1 : 0;
  },
});
