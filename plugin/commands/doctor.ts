import { defineCommand } from "../../engine/cli/command.ts";
import { type ClusterConnection, connectToCluster } from "../cli/connect.ts";
import { CLUSTER_FLAGS } from "../cli/flags.ts";
import { wrapWithHangingIndent } from "../cli/layout.ts";
import { serializeValue } from "../cli/output.ts";
import { getTerminal, printLines, type Terminal } from "../cli/terminal.ts";
import type { Check } from "../doctor/check.ts";
import { runDiagnostics } from "../doctor/diagnostics.ts";
import defer * as migrationRender from "../doctor/migration/render.ts";
import defer * as migrationReport from "../doctor/migration/report.ts";

function formatCheck({ result, area, message, remedy }: Check, { colors, width }: Terminal): string[] {
  const colorize = { ok: colors.green, warning: colors.yellow, error: colors.red, unknown: colors.dim }[result];
  const prefix = result.padEnd(9) + area.padEnd(13);
  const [first = "", ...rest] = wrapWithHangingIndent(prefix, message, width);
  const advice = remedy ? wrapWithHangingIndent(" ".repeat(prefix.length), `to fix: ${remedy}`, width) : [];
  return [colorize(result) + first.slice(result.length), ...rest, ...advice];
}

async function runMigrationCheck(
  { kube }: ClusterConnection,
  namespace?: string,
  output?: "json" | "yaml",
): Promise<number> {
  const report = await migrationReport.buildMigrationReport(kube, namespace);
  printLines(output ? serializeValue(report, output) : migrationRender.formatMigrationReport(report, getTerminal()));
  return Number(!report.ready);
}

export default defineCommand({
  meta: {
    description:
      "Check the CRDs, the controller, the webhook and its certificate, and list each object that keda-ts cannot " +
      "scale and each broken CloudEventSource, with the reason. Exits 1 on an error, or with --migration on a blocker.",
  },
  args: {
    migration: {
      type: "boolean",
      description: "Check whether each namespace can move from KEDA, and print chart values",
    },
    output: { type: "enum", alias: "o", options: ["json", "yaml"], description: "The format" },
    ...CLUSTER_FLAGS,
    namespace: { ...CLUSTER_FLAGS.namespace, description: "Check objects here alone; else everywhere" },
  },
  examples: ["kubectl keda doctor", "kubectl keda doctor -n shop", "kubectl keda doctor --migration"],
  async run({ args }): Promise<number> {
    if (args.migration) return runMigrationCheck(connectToCluster(args), args.namespace, args.output);
    const checks = await runDiagnostics(connectToCluster(args), args.namespace);
    if (args.output) printLines(serializeValue({ checks }, args.output));
    else printLines(checks.flatMap((check) => formatCheck(check, getTerminal())));
    return Number(checks.some(({ result }) => result === "error"));
  },
});
