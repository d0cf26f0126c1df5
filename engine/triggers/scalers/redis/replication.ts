// Detects a replica with missing or old data. By default such a replica serves reads without an error.
import { ErrorResponse, type SendCommand } from "./commands.ts";

/** A master pings its replicas every 10 s by default (repl-ping-replica-period). */
const MAX_MASTER_SILENCE_SECONDS = 15;

function ignoreErrorReply(error: unknown): undefined {
  if (!(error instanceof ErrorResponse)) throw error;
}

/** Returns why the data may be stale, given the output of `INFO replication`. Undefined if the data is current. */
export function describeStaleness(info: string): string | undefined {
  const getField = (name: string): string | undefined => new RegExp(`^${name}:(\\S+)`, "m").exec(info)?.[1];
  if (getField("role") !== "slave") return undefined;
  if (getField("master_link_status") !== "up") return "is a replica that is not synchronized with its master";
  const silenceSeconds = Number(getField("master_last_io_seconds_ago"));
  if (silenceSeconds > MAX_MASTER_SILENCE_SECONDS) {
    return `is a replica that has received nothing from its master for ${silenceSeconds}s`;
  }
  return undefined;
}

/** HELLO needs no ACL permission and INFO does, so INFO is sent only if HELLO does not report a master. */
export async function readStaleness(send: SendCommand): Promise<string | undefined> {
  const hello = await send("HELLO", "2").catch(ignoreErrorReply);
  const role = Array.isArray(hello) ? hello[hello.indexOf("role") + 1] : undefined;
  if (role === "master") return undefined;
  const info = await send("INFO", "replication").catch(ignoreErrorReply);
  if (typeof info === "string") return describeStaleness(info);
  // A proxy may support neither command.
  return role === "replica" ? "is a replica whose state is unknown: allow INFO in the user's ACL" : undefined;
}

/** True if the sentinel cannot reach a majority of its peers, which may have promoted another master. */
export async function isSentinelIsolated(send: SendCommand, masterName: string): Promise<boolean> {
  try {
    await send("SENTINEL", "CKQUORUM", masterName);
    return false;
  } catch (error) {
    if (!(error instanceof ErrorResponse)) throw error;
    return /^NOQUORUM .*majority/.test(error.message);
  }
}
