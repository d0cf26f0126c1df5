import type { Program } from "../engine/cli/command.ts";
import { VERSION } from "../engine/util/version.ts";

export const PROGRAM: Program = {
  name: "kubectl keda",
  description: "Explains, checks and pauses ScaledObjects and ScaledJobs: on keda-ts, on KEDA, or in a file.",
  version: VERSION,
  commands: {
    explain: { summary: "Say why a workload has the replicas it has", load: () => import("./commands/explain.ts") },
    get: { summary: "List objects, with the reason for each count", load: () => import("./commands/get.ts") },
    history: { summary: "List past changes of count, and failures", load: () => import("./commands/history.ts") },
    top: { summary: "Rank objects by replicas above demand", load: () => import("./commands/top.ts") },
    diff: { summary: "Show the counts that new manifests would give", load: () => import("./commands/diff.ts") },
    simulate: { summary: "Replay a load, and compare its wait and cost", load: () => import("./commands/simulate.ts") },
    recommend: { summary: "Judge a target value from observed rates", load: () => import("./commands/recommend.ts") },
    lint: { summary: "Check manifests as the webhook would", load: () => import("./commands/lint.ts") },
    fix: { summary: "Rewrite deprecated forms in manifests", load: () => import("./commands/fix.ts") },
    schema: { summary: "Write JSON Schemas for editors and CI", load: () => import("./commands/schema.ts") },
    pause: { summary: "Stop scaling, here or at a given count", load: () => import("./commands/pause.ts") },
    resume: { summary: "Start scaling again", load: () => import("./commands/resume.ts") },
    doctor: { summary: "Check the installation and every object", load: () => import("./commands/doctor.ts") },
    version: { summary: "Print the plugin's and the cluster's versions", load: () => import("./commands/version.ts") },
    completion: { summary: "Set up shell completion", load: () => import("./commands/completion.ts") },
  },
  examples: [
    "kubectl keda explain orders",
    "kubectl keda explain -f orders.yaml --set 0=500",
    "kubectl keda get -A --problems",
    "kubectl keda lint -f manifests/",
  ],
};
