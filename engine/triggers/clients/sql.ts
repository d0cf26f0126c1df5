import { ClientCache } from "../../util/client-cache.ts";
import type { TriggerError } from "../../util/errors.ts";
import type { Scaler } from "../definition.ts";
import { type SqlConnection, SqlPool } from "./sql-pool.ts";
import { toMetricSample } from "./sql-result.ts";

export interface SqlDriver {
  endpoint: string;
  /** Everything that `connect` depends on. Triggers with equal settings share a pool. */
  settings: unknown;
  connect(signal: AbortSignal): Promise<SqlConnection>;
  toTriggerError(endpoint: string, error: unknown): TriggerError;
}

export const MAX_RESPONSE_MIB = 1;
export const CONNECT_TIMEOUT_MS = 10_000;
/** KEDA has no query timeout, so the default of a few seconds would fail queries that work there. */
const QUERY_TIMEOUT_MS = 30_000;

const pools = new ClientCache<SqlPool>();

export function createSqlScaler(driver: SqlDriver, sql: string, timeoutMs: number): Scaler {
  const { endpoint } = driver;
  const { value: pool, release } = pools.acquire([endpoint, driver.settings], () => new SqlPool(driver.connect));
  return {
    endpoint,
    timeoutMs: Math.max(timeoutMs, QUERY_TIMEOUT_MS),
    close: release,
    async read(signal) {
      const rethrowError = (error: unknown) => Promise.reject(driver.toTriggerError(endpoint, error));
      const sample = toMetricSample(await pool.query(sql, signal).catch(rethrowError));
      return { ...sample, details: [...sample.details, { label: "read from", value: endpoint }] };
    },
  };
}
