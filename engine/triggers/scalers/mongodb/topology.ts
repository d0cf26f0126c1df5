// Finds and connects to a server that the read preference allows.
import type { Document } from "bson";
import { type Address, formatAddress, parseAddress } from "../../../net/address.ts";
import { toNetworkError } from "../../../net/network-error.ts";
import type { TlsValues } from "../../../net/tls.ts";
import { TriggerError } from "../../../util/errors.ts";
import { type ByteStream, openByteStream } from "../../clients/byte-stream.ts";
import { authenticate, getAuthSource } from "./authentication.ts";
import { DEFAULT_PORT, getReadPreference, type MongoSettings } from "./connection-string.ts";
import { resolveSrvSettings } from "./srv.ts";
import { runCommand } from "./wire.ts";

export type ClusterSettings = MongoSettings & { tls: TlsValues | undefined; allowLinkLocal: boolean };
type Member = { stream: ByteStream; hello: Document };

/** A replica set has at most 50 members. */
const MAX_MEMBERS = 50;
/** How long a preferred member may take to respond, once an acceptable one has. */
const PREFERRED_TIMEOUT_MS = 2000;

function getTlsValues({ tls, options, isSrv }: ClusterSettings): TlsValues | undefined {
  const isEnabled = tls || (options.tls ?? options.ssl ?? `${isSrv}`) === "true";
  const unsafeSsl = !tls && [options.tlsinsecure, options.sslinsecure].includes("true");
  return isEnabled ? { ...tls, unsafeSsl } : undefined;
}

function connectToMember(settings: ClusterSettings, address: Address, signal: AbortSignal): Promise<Member> {
  const { username, options, allowLinkLocal } = settings;
  const endpoint = `MongoDB at ${formatAddress(address)}`;
  const handshake = {
    isMaster: 1,
    client: {
      application: { name: options.appname || "keda-ts" },
      driver: { name: "keda-ts", version: "1" },
      os: { type: "Linux" },
    },
    ...(username && { saslSupportedMechs: `${getAuthSource(settings)}.${username}` }),
    ...(options.loadbalanced === "true" && { loadBalanced: true }),
    $db: "admin",
  };
  return openByteStream(endpoint, { address, tls: getTlsValues(settings), allowLinkLocal }, signal, async (stream) => ({
    stream,
    hello: await runCommand(stream, handshake),
  })).catch((error: unknown) => Promise.reject(toNetworkError(endpoint, error)));
}

function rankMember({ options }: MongoSettings, hello: Document): "preferred" | "acceptable" | "excluded" {
  if (options.directconnection === "true") return "preferred";
  if (options.replicaset && hello.setName !== options.replicaset) return "excluded";
  if (!hello.ismaster && !hello.secondary) return "excluded";
  const mode = getReadPreference(options) as string;
  if (!hello.setName || mode === "nearest" || mode.startsWith(hello.ismaster ? "primary" : "secondary"))
    return "preferred";
  return mode.endsWith("Preferred") ? "acceptable" : "excluded";
}

function createSelectionError({ options }: MongoSettings, endpoint: string): TriggerError {
  const message = `the replica set of ${endpoint} has no reachable member for readPreference ${getReadPreference(options)}`;
  const remediation = "check replicaSet, and that the controller can reach each member by its advertised name";
  return new TriggerError("unavailable", message, { remediation });
}

/** Probes the seeds and the members that they list concurrently, so that an unresponsive one delays nothing. */
async function selectMember(settings: ClusterSettings, signal: AbortSignal): Promise<Member> {
  const { promise, resolve, reject } = Promise.withResolvers<Member>();
  const probing = new AbortController();
  const probeSignal = AbortSignal.any([signal, probing.signal]);
  const [probed, members, errors] = [new Set<string>(), [] as Member[], [] as unknown[]];
  let fallback: Member | undefined;
  let fallbackTimer: NodeJS.Timeout | undefined;
  let pendingCount = 0;

  function addMember(member: Member): void {
    members.push(member);
    const rank = rankMember(settings, member.hello);
    if (probeSignal.aborted) member.stream.close();
    else if (rank === "preferred") resolve(member);
    if (probeSignal.aborted || rank === "preferred") return;
    if (rank === "acceptable" && !fallback) {
      fallback = member;
      fallbackTimer = setTimeout(resolve, PREFERRED_TIMEOUT_MS, member);
    }
    for (const host of [member.hello.hosts ?? [], member.hello.passives ?? []].flat().slice(0, MAX_MEMBERS))
      probeAddress(parseAddress(String(host), DEFAULT_PORT));
  }

  function finishProbe(): void {
    if (--pendingCount > 0) return;
    if (fallback) resolve(fallback);
    else reject(members[0] ? createSelectionError(settings, members[0].stream.endpoint) : errors[0]);
  }

  function probeAddress(address: Address | undefined): void {
    if (!address || probed.has(formatAddress(address)) || probed.size >= MAX_MEMBERS) return;
    probed.add(formatAddress(address));
    pendingCount++;
    connectToMember(settings, address, probeSignal)
      .then(addMember)
      .catch((error: unknown) => errors.push(error))
      .finally(finishProbe);
  }

  for (const seed of settings.seeds) probeAddress(seed);
  let selected: Member | undefined;
  try {
    selected = await promise;
    return selected;
  } finally {
    clearTimeout(fallbackTimer);
    probing.abort();
    for (const member of members) if (member !== selected) member.stream.close();
  }
}

export async function connectToCluster(configured: ClusterSettings, signal: AbortSignal): Promise<ByteStream> {
  const settings = configured.isSrv ? { ...configured, ...(await resolveSrvSettings(configured)) } : configured;
  const { stream, hello } = await selectMember(settings, signal);
  // `signal` is the connection's lifetime.
  signal.addEventListener("abort", () => stream.close(), { once: true });
  try {
    signal.throwIfAborted();
    await authenticate(stream, settings, hello);
    return stream;
  } catch (error) {
    stream.close();
    throw error;
  }
}
