// `explain NAME`: an object in a cluster.
import { setImmediate } from "node:timers/promises";
import defer * as validation from "../../engine/admission/validate.ts";
import type { ScalingHistory } from "../../engine/api/scaling-history.ts";
import type { Report } from "../../engine/explain/report.ts";
import { isManagedByKeda } from "../../engine/explain/status.ts";
import { readHistory } from "../../engine/kube/scaling-history.ts";
import type { ClusterConnection } from "../cli/connect.ts";
import { findObject } from "../cluster/objects.ts";
import type { ObjectReference } from "../cluster/reference.ts";
import { withFindings } from "./findings.ts";
import { explainLive } from "./live.ts";
import { requestExplanation } from "./request.ts";
import type { WhatIf } from "./simulate.ts";

const MAX_RECENT_CHANGES = 10;

/** The record outlives a restart, but lacks the changes that the controller has not written yet. */
function mergeHistory(report: Report, record: ScalingHistory | undefined): Report {
  const recorded = (record?.spec.entries ?? []).flatMap(({ at, from = null, to, reason }) =>
    to === undefined ? [] : { at, from, to, reason },
  );
  const lastRecordedAt = recorded.at(-1)?.at ?? "";
  const history = [...recorded, ...report.history.filter(({ at }) => at > lastRecordedAt)];
  return { ...report, history: history.slice(-MAX_RECENT_CHANGES) };
}

export async function explainPast(
  connection: ClusterConnection,
  reference: ObjectReference,
  at: number,
): Promise<Report> {
  const [object, { readObjectHistory }, { buildPastReport }] = await Promise.all([
    findObject(connection, reference),
    import("../history/read.ts"),
    import("../history/past-report.ts"),
  ]);
  return buildPastReport(object, await readObjectHistory(connection.kube, object), at);
}

export async function explainInCluster(
  connection: ClusterConnection,
  reference: ObjectReference,
  whatIf?: WhatIf,
): Promise<Report> {
  const object = await findObject(connection, reference);
  const [{ response, cleanup }, directFindings, record] = await Promise.all([
    requestExplanation(connection.kube, object),
    // Validates after the request has been sent, so that it overlaps with the controller's poll.
    setImmediate().then(() => validation.validateSpec(object, { mode: "direct" })),
    whatIf || isManagedByKeda(object) ? undefined : readHistory(connection.kube, object).catch(() => undefined),
  ]);
  try {
    const live = await explainLive(connection.kube, object, response);
    const findings = live.mode === "hpa" ? validation.validateSpec(object, { mode: "hpa" }) : directFindings;
    const validationErrors = findings.filter(({ severity }) => severity === "error");
    const report = whatIf
      ? await (await import("./simulate.ts")).buildWhatIfReport(object, { ...whatIf, validationErrors, live })
      : mergeHistory(live.report, record);
    return withFindings(report, findings, isManagedByKeda(object));
  } finally {
    await cleanup;
  }
}
