import pLimit from "p-limit";
import { type ClosableConnection, ReconnectingConnection } from "../../net/reconnecting-connection.ts";
import { SingleFlight } from "../../util/single-flight.ts";
import type { Rows } from "./sql-result.ts";

export interface SqlConnection extends ClosableConnection {
  query(sql: string): Promise<Rows>;
  /** Cancels the running query on the server, which closing the connection does not do. */
  cancel(deadline: AbortSignal): Promise<void>;
}

const MAX_CONNECTIONS = 4;
const CANCEL_TIMEOUT_MS = 3000;

function queryOrCancel(connection: SqlConnection, sql: string): Promise<Rows> {
  return connection.query(sql).finally(() => {
    if (!connection.isOpen()) connection.cancel(AbortSignal.timeout(CANCEL_TIMEOUT_MS)).catch(() => {});
  });
}

/** Opens another connection only while the others are busy, so that one slow query does not block the rest. */
export class SqlPool {
  readonly #connections: ReconnectingConnection<SqlConnection>[];
  readonly #idle: ReconnectingConnection<SqlConnection>[];
  readonly #limit = pLimit(MAX_CONNECTIONS);
  readonly #singleFlight = new SingleFlight<Rows>();

  constructor(connect: (signal: AbortSignal) => Promise<SqlConnection>) {
    this.#connections = Array.from({ length: MAX_CONNECTIONS }, () => new ReconnectingConnection(connect));
    this.#idle = [...this.#connections];
  }

  query(sql: string, callerSignal: AbortSignal): Promise<Rows> {
    const runQuery = (signal: AbortSignal): Promise<Rows> => {
      const pooled = this.#idle.pop() as ReconnectingConnection<SqlConnection>;
      return pooled.use(signal, (connection) => queryOrCancel(connection, sql)).finally(() => this.#idle.push(pooled));
    };
    return this.#singleFlight.run(sql, callerSignal, (signal) => this.#limit(runQuery, signal));
  }

  close(): void {
    for (const connection of this.#connections) connection.close();
  }
}
