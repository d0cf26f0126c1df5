import { mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { sleep } from "../assertions/wait.ts";
import { getCachePath } from "../paths.ts";

/** Runs `work` while no other process, or other caller in this one, holds the same lock. */
export async function withLock<T>(name: string, work: () => Promise<T>): Promise<T> {
  mkdirSync(getCachePath("locks"), { recursive: true });
  const lock = getCachePath("locks", name);
  while (!acquireLock(lock)) await sleep(250);
  try {
    return await work();
  } finally {
    rmSync(lock, { force: true });
  }
}

// A symlink is created, with its owner's pid as the target, in one atomic step.
function acquireLock(lock: string): boolean {
  try {
    symlinkSync(String(process.pid), lock);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  try {
    process.kill(Number(readlinkSync(lock)), 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ESRCH") rmSync(lock, { force: true });
  }
  return false;
}
