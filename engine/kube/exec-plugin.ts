// Runs a kubeconfig's credential plugin as kubectl does. The library's runner hides the plugin's prompts and gives it
// no input, and keeps a token that the server has rejected.
import { spawn } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { text } from "node:stream/consumers";
import { isatty } from "node:tty";

export interface ExecConfig {
  apiVersion?: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  interactiveMode?: "Never" | "IfAvailable" | "Always";
  provideClusterInfo?: boolean;
}

export interface ExecCredential {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

export class ExecPluginError extends Error {
  constructor(command: string, reason: string) {
    super(`the credential plugin ${command} failed: ${reason}`);
  }
}

/** No error quotes `output`, which may contain a token. */
function parseCredential(output: string, { command, apiVersion }: ExecConfig): ExecCredential {
  let parsed: { apiVersion?: string; status?: ExecCredential } | null;
  try {
    parsed = JSON.parse(output);
  } catch {
    throw new ExecPluginError(command, "its output is not JSON");
  }
  if (parsed?.apiVersion !== apiVersion) throw new ExecPluginError(command, `expected apiVersion ${apiVersion}`);
  const status = parsed?.status ?? {};
  if (status.token || (status.clientCertificateData && status.clientKeyData)) return status;
  throw new ExecPluginError(command, "its output has no token, and no client certificate and key");
}

export class ExecPlugin {
  #credential: ExecCredential | undefined;
  #pending: Promise<ExecCredential> | undefined;

  /** `getClusterInfo` returns the `spec.cluster` of KUBERNETES_EXEC_INFO. */
  constructor(
    private readonly config: ExecConfig,
    private readonly getClusterInfo: () => object,
  ) {}

  /** Has no timeout, because the plugin may wait for a login. Concurrent calls share one run. */
  async getCredential(): Promise<ExecCredential> {
    const isExpired = Date.parse(this.#credential?.expirationTimestamp ?? "") <= Date.now();
    if (this.#credential && !isExpired) return this.#credential;
    this.#pending ??= this.#run().finally(() => {
      this.#pending = undefined;
    });
    return this.#pending;
  }

  /** Call it when the server rejects `credential`. A newer credential is kept. */
  invalidate(credential: ExecCredential | undefined): void {
    if (this.#credential === credential) this.#credential = undefined;
  }

  async #run(): Promise<ExecCredential> {
    const { apiVersion, command, args, installHint, interactiveMode, provideClusterInfo } = this.config;
    const interactive = interactiveMode !== "Never" && isatty(0);
    if (interactiveMode === "Always" && !interactive)
      throw new ExecPluginError(command, "interactiveMode is Always, and standard input is not a terminal");
    const spec = { interactive, ...(provideClusterInfo && { cluster: this.getClusterInfo() }) };
    const env = {
      ...process.env,
      ...Object.fromEntries((this.config.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: "ExecCredential", spec }),
    };
    const [output, [exitCode, signal]] = await Promise.try(() => {
      const child = spawn(command, args ?? [], { env, stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"] });
      return Promise.all([once(child, "spawn").then(() => text(child.stdout)), once(child, "exit")]);
    }).catch(({ code }: NodeJS.ErrnoException) => {
      const reason = code === "ENOENT" ? `executable not found\n${installHint ?? ""}` : `cannot start it (${code})`;
      throw new ExecPluginError(command, reason.trim());
    });
    if (exitCode !== 0) throw new ExecPluginError(command, signal ? `signal ${signal}` : `exit code ${exitCode}`);
    this.#credential = parseCredential(output, this.config);
    return this.#credential;
  }
}
