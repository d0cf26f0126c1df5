import { setTimeout as sleep } from "node:timers/promises";
import { status } from "@grpc/grpc-js";
import { formatAddress } from "../../../net/address.ts";
import { type ErrorRule, matchErrorRule } from "../../../net/error-rules.ts";
import { createGrpcChannel, type GrpcChannel, type GrpcSettings, isGrpcStatusError } from "../../../net/grpc.ts";
import { toNetworkError } from "../../../net/network-error.ts";
import { ReconnectingConnection } from "../../../net/reconnecting-connection.ts";
import { ClientCache } from "../../../util/client-cache.ts";
import { parseDecimal } from "../../../util/decimal.ts";
import { TriggerError } from "../../../util/errors.ts";
import { computeBackoff } from "../../../util/timing.ts";
import { createFailoverScaler } from "../../clients/failover.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import { methods, type WatchResponse } from "./protocol.ts";

interface EtcdValues {
  watchKey: string;
  watchProgressNotifyInterval: number;
  username: string | undefined;
  password: string | undefined;
}

const READ_TIMEOUT_MS = 5000;
const WATCH_BACKOFF = { baseMs: 500, maxMs: 15_000 };
/** Limits the reads that a frequently written key causes. */
const MIN_POLL_GAP_MS = 250;
const MAX_TIMER_MS = 2 ** 31 - 1;
const STALE_TOKEN = /invalid auth token|user name is empty|revision of auth store is old/;

const SERVER_ERRORS: ErrorRule[] = [
  [/authentication failed/, "unauthenticated", "rejected the user or password", "check username and password"],
  [/user name is empty/, "unauthenticated", "requires a login", "set username and password"],
  [/permission denied/, "forbidden", "denied access to the key", "grant the user's role read access to watchKey"],
  [/no leader/, "unavailable", "has no leader", "check that a majority of the members is running"],
];

const connections = new ClientCache<ReconnectingConnection<GrpcChannel>>();
/** Each channel has one login. An empty token means that the server has authentication disabled. */
const tokens = new WeakMap<GrpcChannel, string>();

function toTriggerError(endpoint: string, error: unknown): TriggerError {
  if (!isGrpcStatusError(error)) return toNetworkError(endpoint, error);
  const message = `${endpoint} returned gRPC status ${status[error.code] ?? error.code}`;
  return matchErrorRule(endpoint, SERVER_ERRORS, error.details) ?? new TriggerError("unavailable", message);
}

async function getHeaders(
  channel: GrpcChannel,
  values: EtcdValues,
  signal: AbortSignal,
): Promise<Record<string, string>> {
  if (values.username && !tokens.has(channel)) {
    const login = { name: values.username, password: values.password };
    const { token } = await channel.request(methods.authenticate, login, signal).catch((error: unknown) => {
      if (isGrpcStatusError(error) && error.code === status.FAILED_PRECONDITION) return { token: "" };
      throw error;
    });
    tokens.set(channel, token);
  }
  const token = tokens.get(channel);
  // With `hasleader`, a member without a leader fails a call instead of blocking it.
  return { hasleader: "true", ...(token && { token }) };
}

async function readKey(channel: GrpcChannel, values: EtcdValues, signal: AbortSignal): Promise<MetricSample> {
  const { watchKey } = values;
  const requestKey = async () =>
    channel.request(methods.range, { key: Buffer.from(watchKey) }, signal, await getHeaders(channel, values, signal));
  const { kvs } = await requestKey().catch((error: unknown) => {
    if (!values.username || !isGrpcStatusError(error) || !STALE_TOKEN.test(error.details)) throw error;
    tokens.delete(channel);
    return requestKey();
  });
  const [entry] = kvs;
  if (!entry) throw new TriggerError("not-found", `etcd has no key ${watchKey}`, { remediation: "check watchKey" });
  const value = parseDecimal(Buffer.from(entry.value).toString().trim());
  if (value === undefined) throw new TriggerError("invalid-response", `etcd key ${watchKey} is not a number`);
  return { value, details: [{ label: "revision", value: entry.modRevision }] };
}

/** Settles when the watch ends or has been silent for too long. */
async function watchKey(
  channel: GrpcChannel,
  values: EtcdValues,
  lifetime: AbortSignal,
  onChange: () => void,
): Promise<void> {
  const watch = new AbortController();
  const signal = AbortSignal.any([lifetime, watch.signal]);
  const timer = setTimeout(() => watch.abort(), Math.min(values.watchProgressNotifyInterval * 2000, MAX_TIMER_MS));
  const onResponse = ({ created, canceled, events }: WatchResponse): void => {
    timer.refresh();
    if (canceled) watch.abort();
    // The key may have changed between the last read and the start of the watch.
    else if (created || events.length > 0) onChange();
  };
  const request = { createRequest: { key: Buffer.from(values.watchKey), progressNotify: true } };
  try {
    await channel.subscribe(methods.watch, request, signal, onResponse, await getHeaders(channel, values, signal));
  } finally {
    clearTimeout(timer);
  }
}

export function createEtcdScaler(members: GrpcSettings[], values: EtcdValues, context: ScalerContext): Scaler {
  const lifetime = new AbortController();
  let isWatching = false;
  let failureCount = 0;
  let pollTimer: NodeJS.Timeout | undefined;

  function schedulePoll(): void {
    pollTimer ??= setTimeout(() => {
      pollTimer = undefined;
      context.requestPoll();
    }, MIN_POLL_GAP_MS);
  }

  /** When the watch ends, it requests a read, which selects a member and starts the next watch. */
  async function runWatch(channel: GrpcChannel): Promise<void> {
    const { signal } = lifetime;
    isWatching = true;
    const onChange = (): void => {
      failureCount = 0;
      schedulePoll();
    };
    await watchKey(channel, values, signal, onChange).catch(() => {});
    await sleep(computeBackoff(++failureCount, WATCH_BACKOFF), undefined, { signal }).catch(() => {});
    isWatching = false;
    if (!signal.aborted) schedulePoll();
  }

  function createMemberScaler(settings: GrpcSettings): Scaler {
    const endpoint = `etcd at ${formatAddress(settings.address)}`;
    const createConnection = () => new ReconnectingConnection((signal) => createGrpcChannel(settings, signal));
    const key = [settings, values.username, values.password, context.owner.namespace];
    const { value: connection, release } = connections.acquire(key, createConnection);
    const readAndWatch = async (channel: GrpcChannel, signal: AbortSignal): Promise<MetricSample> => {
      try {
        return await readKey(channel, values, signal);
      } catch (error) {
        throw toTriggerError(endpoint, error);
      } finally {
        const hasLogin = !values.username || tokens.has(channel);
        if (!isWatching && hasLogin && channel.isOpen() && !signal.aborted) void runWatch(channel);
      }
    };
    return {
      endpoint,
      timeoutMs: Math.max(context.timeoutMs, READ_TIMEOUT_MS),
      read: (signal) =>
        connection
          .use(signal, (channel) => readAndWatch(channel, signal))
          .catch((error: unknown) => Promise.reject(toTriggerError(endpoint, error))),
      close: release,
    };
  }

  const cluster = createFailoverScaler(members.map(createMemberScaler));
  return {
    ...cluster,
    close() {
      lifetime.abort();
      clearTimeout(pollTimer);
      cluster.close();
    },
  };
}
