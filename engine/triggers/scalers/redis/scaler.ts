// Finds the server that holds a key. The client's own cluster and sentinel modes are not used: they connect to
// addresses that the egress policy has not checked, and hold a connection to every node.
import { type Address, formatAddress } from "../../../net/address.ts";
import { parseHost, parsePort } from "../../../net/host.ts";
import { pickTlsValues } from "../../../net/tls.ts";
import type { ClientHandle } from "../../../util/client-cache.ts";
import { TriggerError } from "../../../util/errors.ts";
import { ChangeSubscription, type WatchContext } from "../../clients/change-detector.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import type { InFlightUnavailable, InFlightWork } from "../../in-flight.ts";
import { createPipelineProbe, type MeasureQuery } from "./change-probe.ts";
import { ErrorResponse, type SendCommand } from "./commands.ts";
import { acquireNode, type NodeSettings, type RedisNode, toTriggerError } from "./node.ts";
import { type ConnectionValues, getSeeds, type Topology, usesTls } from "./parameters.ts";
import { isSentinelIsolated, readStaleness } from "./replication.ts";

const MAX_REDIRECTS = 4;

type RedisQuery<T> = (send: SendCommand) => Promise<T>;

interface RedisQueries {
  measure: RedisQuery<MetricSample>;
  inFlight:
    | InFlightUnavailable
    | ((send: SendCommand, annotations: Record<string, string>) => Promise<InFlightWork | InFlightUnavailable>);
}

interface QueryResult<T> {
  result: T;
  /** The server that responded. */
  address: Address;
  /** Why its data may be out of date. */
  incomplete: string | undefined;
}

/** A trigger's handle on the node that it last used. */
class CurrentNode {
  #current:
    | { address: Address; handle: ClientHandle<RedisNode>; changes: ChangeSubscription<MeasureQuery> }
    | undefined;
  #isClosed = false;

  constructor(
    private readonly settings: NodeSettings,
    private readonly context: WatchContext,
  ) {}

  use<T>(
    address: Address,
    signal: AbortSignal,
    work: (send: SendCommand, retire: () => void) => Promise<T>,
  ): Promise<T> {
    if (this.#isClosed) return Promise.reject(new TriggerError("unavailable", "the trigger was closed"));
    if (this.#current?.address.host !== address.host || this.#current.address.port !== address.port) {
      this.#release();
      const handle = acquireNode(address, this.settings);
      const createProbe = () => createPipelineProbe(handle.value);
      const changes = new ChangeSubscription(["redis", address, this.settings], this.context, createProbe);
      this.#current = { address, handle, changes };
    }
    return this.#current.handle.value.use(signal, (connection) => connection.run(work));
  }

  watch(measure: MeasureQuery, onChange: () => void): (() => void) | undefined {
    return this.#current?.changes.watch(measure, onChange);
  }

  close(): void {
    this.#isClosed = true;
    this.#release();
  }

  #release(): void {
    this.#current?.changes.close();
    this.#current?.handle.release();
  }
}

function moveToEnd(queue: Address[], address: Address): void {
  queue.push(...queue.splice(queue.indexOf(address), 1));
}

/** Tries each address in order. One that fails or times out moves to the end, so the next read starts with another. */
async function tryEachAddress<T>(
  queue: Address[],
  signal: AbortSignal,
  request: (address: Address) => Promise<T>,
): Promise<T> {
  let failure: TriggerError | undefined;
  for (const address of [...queue]) {
    try {
      return await request(address);
    } catch (error) {
      failure ??= toTriggerError(address, error);
      moveToEnd(queue, address);
      if (signal.aborted) break;
    }
  }
  throw failure;
}

function parseAnnouncedAddress(name: unknown, digits: unknown): Address {
  const [host, port] = [parseHost(String(name)), parsePort(String(digits))];
  if (!host || !port) throw new TriggerError("invalid-response", "Redis announced an invalid host or port");
  return { host, port };
}

function parseRedirection(error: unknown, from: Address): { to: Address; isMigrating: boolean } | undefined {
  const match = error instanceof ErrorResponse && /^(MOVED|ASK) \d+ (\S*):(\d+)$/.exec(error.message);
  return match
    ? { to: parseAnnouncedAddress(match[2] || from.host, match[3]), isMigrating: match[1] === "ASK" }
    : undefined;
}

/** A node that is still importing a slot serves it only immediately after ASKING. */
function withAskingCommand(send: SendCommand): SendCommand {
  return async (...command) => (await Promise.all([send("ASKING"), send(...command)]))[1];
}

export class RedisScaler implements Scaler {
  readonly endpoint: string;
  readonly #seeds: Address[];
  readonly #data: CurrentNode;
  readonly #sentinel: CurrentNode;
  /** The cluster node or master that responded last. */
  #keyOwner: Address | undefined;

  constructor(
    private readonly topology: Topology,
    private readonly values: ConnectionValues,
    context: ScalerContext,
    private readonly queries: RedisQueries,
  ) {
    const tls = usesTls(values) ? pickTlsValues(values) : undefined;
    const database = topology === "cluster" ? 0 : values.databaseIndex;
    this.#seeds = getSeeds(values).slice(0, topology === "single" ? 1 : undefined);
    const createNode = (database: number, username?: string, password?: string): CurrentNode =>
      new CurrentNode({ username, password, database, tls, allowLinkLocal: context.allowLinkLocal }, context);
    this.#data = createNode(database, values.username, values.password);
    this.#sentinel = createNode(0, values.sentinelUsername, values.sentinelPassword);
    this.endpoint = `Redis at ${this.#seeds.map(formatAddress).join(",")}`;
  }

  async read(signal: AbortSignal): Promise<MetricSample> {
    const { result, address, incomplete } = await this.#runOnKeyOwner(this.queries.measure, signal);
    const details = [...result.details, { label: "read from", value: formatAddress(address) }];
    return { ...result, details, ...(incomplete && { incomplete }) };
  }

  async readInFlight(
    signal: AbortSignal,
    annotations: Record<string, string>,
  ): Promise<InFlightWork | InFlightUnavailable> {
    const { inFlight } = this.queries;
    if ("unavailable" in inFlight) return inFlight;
    const { result, incomplete } = await this.#runOnKeyOwner((send) => inFlight(send, annotations), signal);
    if (incomplete) throw new TriggerError("unavailable", incomplete);
    return result;
  }

  watchForChange(onChange: () => void): (() => void) | undefined {
    return this.#data.watch(this.queries.measure, onChange);
  }

  close(): void {
    this.#data.close();
    this.#sentinel.close();
  }

  async #runOnKeyOwner<T>(query: RedisQuery<T>, signal: AbortSignal): Promise<QueryResult<T>> {
    const runAt = (address: Address): Promise<QueryResult<T>> => this.#runWithRedirects(query, address, signal);
    if (this.topology === "sentinel") {
      const master = await this.#findMaster(signal);
      const response = await runAt(master.address);
      return { ...response, incomplete: response.incomplete ?? master.incomplete };
    }
    const keyOwner = this.#keyOwner;
    if (!keyOwner || this.topology === "single") return tryEachAddress(this.#seeds, signal, runAt);
    return runAt(keyOwner).catch((error: unknown) => {
      this.#keyOwner = undefined;
      if (signal.aborted) throw error;
      return tryEachAddress(this.#seeds, signal, runAt);
    });
  }

  async #runWithRedirects<T>(query: RedisQuery<T>, first: Address, signal: AbortSignal): Promise<QueryResult<T>> {
    let [address, isMigrating] = [first, false];
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      try {
        const response = await this.#data.use(address, signal, async (send, retire): Promise<QueryResult<T>> => {
          // Checked first: a replica could finish synchronizing between an empty read and a later check.
          const staleness = await readStaleness(send);
          // Behind a Service, a new connection may reach a server with current data.
          if (staleness) retire();
          const result = await query(isMigrating ? withAskingCommand(send) : send);
          return { result, address, incomplete: staleness && `Redis at ${formatAddress(address)} ${staleness}` };
        });
        this.#keyOwner = address;
        return response;
      } catch (error) {
        const next = this.topology === "cluster" && parseRedirection(error, address);
        if (!next) throw toTriggerError(address, error);
        ({ to: address, isMigrating } = next);
      }
    }
    throw new TriggerError("unavailable", `${this.endpoint} redirects more than ${MAX_REDIRECTS} times`);
  }

  /** Called on every read, because a replaced master still responds, with stale data. */
  async #findMaster(signal: AbortSignal): Promise<{ address: Address; incomplete?: string }> {
    const name = this.values.sentinelMaster ?? "";
    return tryEachAddress(this.#seeds, signal, async (sentinel) => {
      const { master, isIsolated } = await this.#sentinel.use(sentinel, signal, async (send, retire) => {
        const isIsolated = await isSentinelIsolated(send, name);
        if (isIsolated) retire();
        return { master: await send("SENTINEL", "get-master-addr-by-name", name), isIsolated };
      });
      if (Array.isArray(master)) {
        const address = parseAnnouncedAddress(master[0], master[1]);
        if (!isIsolated) return { address };
        moveToEnd(this.#seeds, sentinel);
        const incomplete = `the sentinel at ${formatAddress(sentinel)} cannot reach a majority of the sentinels`;
        return { address, incomplete };
      }
      const message = `the sentinel at ${formatAddress(sentinel)} monitors no master of that name`;
      throw new TriggerError("not-found", message, { remediation: "check sentinelMaster" });
    });
  }
}
