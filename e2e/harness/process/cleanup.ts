import { type ChildProcess, spawn } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bunBinary, getCachePath, getRepoPath } from "../paths.ts";

/** What the reaper must know: process groups to kill, commands to run and paths to remove. */
export type CleanupEntry = { started: number } | { ended: number } | { run: string[] } | { remove: string };

// The reaper is held here so that its stdin is never closed by garbage collection.
let session: { dir: string; journal: string; reaper: ChildProcess } | undefined;

function getSession(): NonNullable<typeof session> {
  if (session) return session;
  const dir = mkdtempSync(join(tmpdir(), "keda-ts-"));
  const journal = join(dir, "journal");
  appendFileSync(journal, `${JSON.stringify({ remove: dir })}\n`);
  const reaper = spawn(bunBinary, [getRepoPath("e2e/harness/process/reaper.ts"), journal], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  reaper.unref();
  session = { dir, journal, reaper };
  return session;
}

/** Notes something to undo once this process has ended, in whatever way it ends. */
export function registerCleanup(entry: CleanupEntry): void {
  appendFileSync(getSession().journal, `${JSON.stringify(entry)}\n`);
}

/** A new empty directory that is removed when this process ends. */
export function createScratchDir(name: string): string {
  return mkdtempSync(join(getSession().dir, `${name}-`));
}

const startedAt = new Date().toISOString().replace(/\D/g, "").slice(0, 14);

/** Where this process's servers write their logs, which are kept. */
export function getLogDir(): string {
  const dir = process.env.E2E_LOG_DIR ?? getCachePath("logs", `${startedAt}-${process.pid}`);
  mkdirSync(dir, { recursive: true });
  return dir;
}

export function signalGroup(leader: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-leader, signal);
  } catch {
    // Every member has already exited.
  }
}
