import { randomInt } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { registerCleanup } from "./cleanup.ts";

export const LOOPBACK = "127.0.0.1";

const reservationDir = join(tmpdir(), `keda-ts-ports-${process.getuid?.()}`);
let occupiedPorts: Set<number> | undefined;

/** A trial `listen` would not do: a child process that starts at that moment keeps the socket open past its `close`. */
function readOccupiedPorts(): Set<number> {
  const tables = ["/proc/net/tcp", "/proc/net/tcp6"].filter(existsSync).map((path) => readFileSync(path, "utf8"));
  const matches = tables.join("").matchAll(/^ *\d+: \w+:(\w{4}) /gm);
  return new Set(matches.map(([, port = ""]) => Number.parseInt(port, 16)));
}

/**
 * A loopback port that stays ours until this process ends, even while its server is down. It lies below the range
 * that the kernel hands out, and a claim on disk keeps parallel test processes off it.
 */
export async function reservePort(): Promise<number> {
  mkdirSync(reservationDir, { recursive: true });
  occupiedPorts ??= readOccupiedPorts();
  for (;;) {
    const port = randomInt(12_000, 32_000);
    if (occupiedPorts.has(port)) continue;
    const reservation = join(reservationDir, String(port));
    try {
      mkdirSync(reservation);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "EEXIST") continue;
      throw error;
    }
    registerCleanup({ remove: reservation });
    return port;
  }
}

export function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, LOOPBACK, () => {
      socket.destroy();
      resolve(true);
    }).on("error", () => resolve(false));
  });
}
