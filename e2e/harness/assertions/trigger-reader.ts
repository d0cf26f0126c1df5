// Reads a trigger as the controller does, in this process and with no cluster.
import assert from "node:assert/strict";
import process from "node:process";
import { inspect } from "node:util";
import pLimit from "p-limit";
import type { PodIdentity } from "../../../engine/api/trigger-authentication.ts";
import { CloudCredentials } from "../../../engine/credentials/cloud/credentials.ts";
import type { ScalerContext, TriggerDefinition } from "../../../engine/triggers/definition.ts";
import type { InFlightResult } from "../../../engine/triggers/in-flight.ts";
import { parseTrigger } from "../../../engine/triggers/parse.ts";
import { findTrigger } from "../../../engine/triggers/registry.ts";
import { type ReadResult, TriggerSession } from "../../../engine/triggers/session.ts";
import { waitUntil } from "./wait.ts";

/** Include it in passwords and in the responses of fake servers: a read result that contains it fails the test. */
export const SECRET_CANARY = "CANARY";

export interface TriggerSpec {
  type: string;
  metadata: Record<string, string>;
  /** The parameters from a TriggerAuthentication. */
  auth?: Record<string, string>;
  context?: ContextOverrides;
  /** Variables of the controller's process, set while the scaler is created. */
  processEnv?: Record<string, string>;
  /** Overrides both the context's timeout and the scaler's own. */
  timeoutMs?: number;
}

type ContextOverrides = Partial<ScalerContext> & { identity?: PodIdentity };
export type ReadSuccess = Extract<ReadResult, { ok: true }>;
export type ReadFailure = Extract<ReadResult, { ok: false }>;

type ExpectedSample = number | Partial<ReadSuccess> | ((sample: ReadSuccess) => boolean);

export interface TriggerReader {
  read(): Promise<ReadResult>;
  /** Reads until the sample has the expected value or fields, or satisfies the predicate. */
  waitForValue(expected: ExpectedSample): Promise<ReadSuccess>;
  /** Reads until the error matches. To test that a read fails, assert on the first `read` instead. */
  waitForError(error: RegExp): Promise<ReadFailure>;
  close(): void;
  [Symbol.dispose](): void;
}

const kind = "ScaledObject";
export const ownerSettings = {
  kind,
  namespace: "shop",
  scalesToZero: true,
  maxReplicas: 100,
  hasFallback: false,
  hasFormula: false,
} as const;

const withEnvLock = pLimit(1);

function applyOverrides(definition: TriggerDefinition, { processEnv, timeoutMs }: TriggerSpec): TriggerDefinition {
  const { createScaler } = definition;
  if (!createScaler) return definition;
  return {
    ...definition,
    createScaler: (...args) =>
      withEnvLock(async () => {
        Object.assign(process.env, processEnv);
        return Object.assign(await createScaler(...args), timeoutMs && { timeoutMs });
      }),
  };
}

/** Throws if the trigger is invalid. */
export function openSession(trigger: TriggerSpec, overrides: ContextOverrides = {}): TriggerSession {
  const { type, metadata, auth = {} } = trigger;
  const context = { ...trigger.context, ...overrides };
  const definition = findTrigger(type);
  assert(definition, `There is no ${type} trigger`);
  const parsed = parseTrigger(definition, { type, metadata }, ownerSettings, {
    auth,
    env: {},
    identity: context.identity,
  });
  const validationError = parsed.problems.find(({ severity }) => severity === "error");
  assert(!validationError, validationError?.message);
  const owner = { kind, namespace: "shop", name: "app" } as const;
  const timeoutMs = trigger.timeoutMs ?? 20_000;
  const policy = { identityAllowList: ["*"], allowLinkLocal: false, timeoutMs };
  const defaults = {
    owner,
    metadata,
    credentials: new CloudCredentials(context.identity, "shop", policy),
    pollingIntervalMs: 30_000,
    timeoutMs,
    allowLinkLocal: false,
    requestPoll() {},
  };
  return new TriggerSession(applyOverrides(definition, trigger), parsed, { ...defaults, ...context });
}

/** Every read throws if its result contains the canary. */
export function openTrigger(trigger: TriggerSpec, context?: ContextOverrides): TriggerReader {
  const session = openSession(trigger, context);
  // Kept across reads, so that a retry in `waitUntil` cannot hide a leak.
  let leakedResult = "";
  async function readWithLeakCheck(): Promise<ReadResult> {
    const result = await session.read();
    if (JSON.stringify(result).includes(SECRET_CANARY)) leakedResult = JSON.stringify(result);
    assert(!leakedResult, `A read result contains a secret: ${leakedResult}`);
    return result;
  }
  const readUntil = <T extends ReadResult>(expected: unknown, matches: (result: ReadResult) => boolean): Promise<T> =>
    waitUntil(
      async () => {
        const result = await readWithLeakCheck();
        assert(matches(result), JSON.stringify(result));
        return result as T;
      },
      { description: `${trigger.type} ${JSON.stringify(trigger.metadata)} to return ${inspect(expected)}` },
    );
  return {
    read: readWithLeakCheck,
    waitForValue: (expected) => readUntil(expected, (result) => result.ok && matchesSample(result, expected)),
    waitForError: (error) => readUntil(error, (result) => !result.ok && error.test(result.error)),
    close: () => session.close(),
    [Symbol.dispose]: () => session.close(),
  };
}

function matchesSample(sample: ReadSuccess, expected: ExpectedSample): boolean {
  if (typeof expected === "function") return expected(sample);
  if (typeof expected === "number") return sample.value === expected;
  // Imported here, because this module also runs on Deno, where no test passes an object.
  const { expect } = process.getBuiltinModule("bun:test") as typeof import("bun:test");
  expect(sample).toEqual(expect.objectContaining(expected));
  return true;
}

/** The result of the first read of a new session. */
export async function readResult(trigger: TriggerSpec, context?: ContextOverrides): Promise<ReadResult> {
  using reader = openTrigger(trigger, context);
  return await reader.read();
}

/** The result of the first in-flight look-up of a new session. */
export function readInFlight(
  trigger: TriggerSpec,
  annotations: Record<string, string> = {},
): Promise<InFlightResult | undefined> {
  const session = openSession(trigger);
  return session.readInFlight(annotations).finally(() => session.close());
}

/** The value of one read, or its error message. */
export async function readOnce(
  source: TriggerSpec | TriggerReader,
  context?: ContextOverrides,
): Promise<number | string> {
  const result = await ("read" in source ? source.read() : readResult(source, context));
  assert(!result.ok || result.empty || result.details.length > 0, "The sample has no details");
  return result.ok ? result.value : result.error;
}
