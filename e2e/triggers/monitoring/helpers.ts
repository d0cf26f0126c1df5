import type { ReadResult } from "../../../engine/triggers/session.ts";
import { readResult, type TriggerSpec } from "../../harness/assertions/trigger-reader.ts";
import { LOOPBACK } from "../../harness/process/ports.ts";
import { MONITORING_FIXTURES } from "../fixtures/monitoring.ts";

type Overrides = Record<string, unknown>;

/** A value that is not a string becomes its JSON, which the fakes read as the response to send. */
function formatValues(values: Overrides): Record<string, string> {
  const entries = Object.entries(values);
  return Object.fromEntries(
    entries.map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]),
  );
}

/** The trigger of a type's conformance target, with overrides. An empty string unsets a parameter. */
export async function buildTrigger(type: string, metadata: Overrides = {}, auth: Overrides = {}): Promise<TriggerSpec> {
  const [startTarget] = Object.values(MONITORING_FIXTURES[type]?.targets ?? {});
  if (!startTarget) throw new Error(`There is no fixture for ${type}`);
  const target = await startTarget();
  const address = `${LOOPBACK}:${target.port}`;
  const trigger = target.buildTrigger({ address, host: LOOPBACK, port: `${target.port}`, url: `http://${address}` });
  return {
    ...trigger,
    type,
    metadata: { ...trigger.metadata, ...formatValues(metadata) },
    auth: { ...trigger.auth, ...formatValues(auth) },
  };
}

export async function readTrigger(type: string, metadata?: Overrides, auth?: Overrides): Promise<ReadResult> {
  return readResult(await buildTrigger(type, metadata, auth));
}

export function buildFailure(code: string): { ok: false; code: string } {
  return { ok: false, code };
}
