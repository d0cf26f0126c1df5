import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { closeSync, existsSync, openSync, readFileSync } from "node:fs";
import { availableParallelism, devNull } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import pLimit from "p-limit";
import { waitUntil } from "../assertions/wait.ts";
import { getLogDir, registerCleanup, signalGroup } from "./cleanup.ts";

export type Env = Record<string, string | undefined>;

export interface SpawnOptions {
  /** Added to this process's environment; `undefined` removes a variable. */
  env?: Env;
  cwd?: string;
}

export interface ExitStatus {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export interface ManagedProcess {
  pid: number;
  logFile: string;
  exited: Promise<ExitStatus>;
  isRunning(): boolean;
  /** Everything written to stdout and stderr so far. */
  readOutput(): string;
  /** Signals the process and its children, as with SIGSTOP and SIGCONT. */
  signal(signal: NodeJS.Signals): void;
  /** SIGTERM, then SIGKILL after `grace` milliseconds. */
  stop(grace?: number): Promise<ExitStatus>;
  kill(): Promise<ExitStatus>;
  /** Polls as `waitUntil` does, but fails at once, with the log's end, if the process exits. */
  waitForReady(check: () => unknown, timeout?: number): Promise<void>;
}

export interface RunOptions extends SpawnOptions {
  input?: string;
  /** Milliseconds before the command is killed; 120 000 by default. */
  timeout?: number;
}

export interface RunResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** No child inherits the user's kubeconfig, or sends loopback traffic to the user's proxy. */
const isolation: Env = { KUBECONFIG: devNull, NO_PROXY: "127.0.0.1,localhost", no_proxy: "127.0.0.1,localhost" };

function spawnGroup(
  [command = "", ...args]: string[],
  { env, cwd }: SpawnOptions,
  stdio: StdioOptions,
): { child: ChildProcess; pid: number; exited: Promise<ExitStatus> } {
  const child = spawn(command, args, { cwd, env: { ...process.env, ...isolation, ...env }, stdio, detached: true });
  child.on("error", () => {});
  const { pid } = child;
  if (pid === undefined) throw new Error(`Could not start ${command}: it is missing or not executable`);
  registerCleanup({ started: pid });
  const exited = new Promise<ExitStatus>((resolve) =>
    child.on("exit", (code, signal) => {
      signalGroup(pid, "SIGKILL");
      registerCleanup({ ended: pid });
      resolve({ code, signal });
    }),
  );
  return { child, pid, exited };
}

function getUnusedLogFile(name: string): string {
  for (let count = 1; ; count++) {
    const file = join(getLogDir(), count === 1 ? `${name}.log` : `${name}.${count}.log`);
    if (!existsSync(file)) return file;
  }
}

/** Starts a long-running program that cannot outlive this process. */
export function startProcess(name: string, command: string[], options: SpawnOptions = {}): ManagedProcess {
  const logFile = getUnusedLogFile(name);
  const log = openSync(logFile, "a");
  const { child, pid, exited } = spawnGroup(command, options, ["ignore", log, log]);
  closeSync(log);

  const isRunning = (): boolean => child.exitCode === null && child.signalCode === null;
  const readOutput = (): string => readFileSync(logFile, "utf8");
  const sendSignal = (signalName: NodeJS.Signals): void => {
    if (isRunning()) signalGroup(pid, signalName);
  };
  return {
    pid,
    logFile,
    exited,
    isRunning,
    readOutput,
    signal: sendSignal,
    stop(grace = 20_000) {
      sendSignal("SIGTERM");
      const timer = setTimeout(() => sendSignal("SIGKILL"), grace);
      return exited.finally(() => clearTimeout(timer));
    },
    kill() {
      sendSignal("SIGKILL");
      return exited;
    },
    async waitForReady(check, timeout = 240_000) {
      try {
        await waitUntil(() => !isRunning() || check(), { timeout, description: `${name} to be ready` });
        if (!isRunning()) throw new Error(`${name} exited (${child.exitCode ?? child.signalCode})`);
      } catch (error) {
        sendSignal("SIGKILL");
        throw new Error(`${(error as Error).message}\nEnd of ${logFile}:\n${readOutput().slice(-3000)}`);
      }
    },
  };
}

/** Runs a command to its end. A non-zero exit is a result; being killed or timing out is an error. */
export async function runCommand(command: string[], options: RunOptions = {}): Promise<RunResult> {
  const { input, timeout = 120_000 } = options;
  const { child, pid, exited } = spawnGroup(command, options, [
    input === undefined ? "ignore" : "pipe",
    "pipe",
    "pipe",
  ]);
  const timer = setTimeout(() => signalGroup(pid, "SIGKILL"), timeout);
  // A command may exit without reading its input.
  child.stdin?.on("error", () => {}).end(input);
  const [stdout = "", stderr = ""] = await Promise.all(
    [child.stdout, child.stderr].map((stream) => (stream ? text(stream) : "")),
  );
  const { code, signal } = await exited;
  clearTimeout(timer);
  if (code === null)
    throw new Error(`${command.join(" ")} ended on ${signal} (limit ${timeout} ms)\n${stdout}${stderr}`);
  return { code, stdout, stderr };
}

const limitConcurrency = pLimit(2 * availableParallelism());

/** `runCommand`, a few at a time. Twenty concurrent commands would starve the servers of every suite for seconds. */
export function runQueuedCommand(command: string[], options?: RunOptions): Promise<RunResult> {
  return limitConcurrency(runCommand, command, options);
}

/** Runs a command that must succeed, and returns its stdout. */
export async function runOk(command: string[], options: RunOptions = {}): Promise<string> {
  const { code, stdout, stderr } = await runCommand(command, options);
  if (code !== 0) throw new Error(`${command.join(" ")} exited with ${code}\n${stdout}${stderr}`);
  return stdout;
}
