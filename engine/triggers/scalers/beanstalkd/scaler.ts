import { formatAddress } from "../../../net/address.ts";
import { ReconnectingConnection } from "../../../net/reconnecting-connection.ts";
import { ClientCache } from "../../../util/client-cache.ts";
import { TriggerError } from "../../../util/errors.ts";
import type { Scaler, ScalerContext } from "../../definition.ts";
import { BeanstalkdConnection } from "./connection.ts";
import type { BeanstalkdValues } from "./parameters.ts";

const MAX_TIMEOUT_MS = 60_000;

const connections = new ClientCache<ReconnectingConnection<BeanstalkdConnection>>();

type TubeStats = Record<"ready" | "reserved" | "delayed" | "buried" | "created" | "deleted", number>;

/** `yaml` is undefined for a tube that does not exist. */
function parseTubeStats(endpoint: string, yaml: string | undefined): TubeStats {
  const getCount = (field: string): number => {
    const count = yaml === undefined ? "0" : new RegExp(`^${field}: (\\d+)$`, "m").exec(yaml)?.[1];
    if (count) return Number(count);
    throw new TriggerError("invalid-response", `invalid response from ${endpoint}: expected the field ${field}`);
  };
  return {
    ready: getCount("current-jobs-ready"),
    reserved: getCount("current-jobs-reserved"),
    delayed: getCount("current-jobs-delayed"),
    buried: getCount("current-jobs-buried"),
    created: getCount("total-jobs"),
    deleted: getCount("cmd-delete"),
  };
}

export function createBeanstalkdScaler(values: BeanstalkdValues, context: ScalerContext): Scaler {
  const { server, tube, includeDelayed, timeout = 0 } = values;
  const { allowLinkLocal, owner } = context;
  const endpoint = formatAddress(server);
  const { value: connection, release } = connections.acquire(
    [server, allowLinkLocal, owner.namespace],
    () => new ReconnectingConnection(async () => new BeanstalkdConnection(server, allowLinkLocal)),
  );
  const readStats = async (signal: AbortSignal): Promise<TubeStats> =>
    parseTubeStats(endpoint, await connection.use(signal, (client) => client.readTubeStats(tube)));

  return {
    endpoint,
    timeoutMs: Math.max(context.timeoutMs, Math.min(timeout, MAX_TIMEOUT_MS)),
    async read(signal) {
      const { created, deleted, ...counts } = await readStats(signal);
      const waiting = counts.ready + (includeDelayed ? counts.delayed : 0);
      return {
        value: waiting + counts.reserved,
        includesInFlight: true,
        flow: { waiting, inFlight: counts.reserved, arrivedTotal: created, completedTotal: deleted },
        details: Object.entries(counts).map(([label, value]) => ({ label, value })),
      };
    },
    async readInFlight(signal) {
      const { reserved, deleted } = await readStats(signal);
      return { count: reserved, progress: deleted };
    },
    close: release,
  };
}
