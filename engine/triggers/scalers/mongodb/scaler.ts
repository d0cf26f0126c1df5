import { type Document, EJSON } from "bson";
import { formatAddress } from "../../../net/address.ts";
import { toNetworkError } from "../../../net/network-error.ts";
import type { TlsValues } from "../../../net/tls.ts";
import { TriggerError } from "../../../util/errors.ts";
import type { ByteStream } from "../../clients/byte-stream.ts";
import { createSqlScaler } from "../../clients/sql.ts";
import type { SqlConnection } from "../../clients/sql-pool.ts";
import type { Scaler, ScalerContext } from "../../definition.ts";
import { getSwitchedTls } from "../../parameters/store-parameters.ts";
import { getReadPreference, type MongoSettings } from "./connection-string.ts";
import { type ClusterSettings, connectToCluster } from "./topology.ts";
import { runCommand } from "./wire.ts";

type MongoValues = TlsValues & Record<"tls" | "dbName" | "collection" | "query", string>;

/** The server stops a count after this long. It is below the read timeout, so that the error names the cause. */
const MAX_QUERY_MS = 25_000;

function parseFilter(query: string): Document {
  try {
    return EJSON.parse(query, { relaxed: false });
  } catch {
    const remediation = "check its $date, $oid and $number values";
    throw new TriggerError("invalid-config", "query is not valid Extended JSON", { remediation });
  }
}

/** `request` is the JSON of `[dbName, collection, query]`. */
async function countDocuments(stream: ByteStream, { options }: MongoSettings, request: string): Promise<number> {
  const [$db, collection, query] = JSON.parse(request) as [string, string, string];
  const mode = getReadPreference(options);
  const directMode = options.directconnection === "true" ? "primaryPreferred" : undefined;
  const readMode = mode === "primary" ? directMode : mode;
  const { cursor } = await runCommand(stream, {
    aggregate: collection,
    pipeline: [{ $match: parseFilter(query) }, { $group: { _id: 1, n: { $sum: 1 } } }],
    cursor: {},
    maxTimeMS: MAX_QUERY_MS,
    ...(options.readconcernlevel && { readConcern: { level: options.readconcernlevel } }),
    ...(readMode && { $readPreference: { mode: readMode } }),
    $db,
  });
  if (!Array.isArray(cursor?.firstBatch)) throw stream.rejectResponse();
  // $group returns no document if none matches.
  return cursor.firstBatch.length === 0 ? 0 : Number(cursor.firstBatch[0]?.n);
}

async function openConnection(settings: ClusterSettings, signal: AbortSignal): Promise<SqlConnection> {
  const stream = await connectToCluster(settings, signal);
  return {
    isOpen: () => stream.isOpen(),
    close: () => stream.close(),
    // The server stops an aggregation when its client disconnects.
    cancel: async () => {},
    async query(request) {
      try {
        return [[String(await countDocuments(stream, settings, request))]];
      } catch (error) {
        // The member may no longer be the primary, so the next read selects one again.
        if (error instanceof TriggerError && error.code === "unavailable") stream.close();
        throw error;
      }
    },
  };
}

export function createMongoScaler(parsed: MongoSettings, values: MongoValues, context: ScalerContext): Scaler {
  const settings = { ...parsed, tls: getSwitchedTls(values), allowLinkLocal: context.allowLinkLocal };
  const servers = parsed.seeds.map((seed) => (parsed.isSrv ? seed.host : formatAddress(seed)));
  const driver = {
    endpoint: `MongoDB at ${servers.join(",")}`,
    settings: [settings, context.owner.namespace],
    connect: (signal: AbortSignal) => openConnection(settings, signal),
    toTriggerError: toNetworkError,
  };
  return createSqlScaler(driver, JSON.stringify([values.dbName, values.collection, values.query]), context.timeoutMs);
}
