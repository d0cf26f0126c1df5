import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import type { CertificateAuthority } from "../harness/pki.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { ensureCondaEnv } from "../harness/process/conda.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";
import { startFakeServer } from "./fakes/http-server.ts";

export interface PrometheusOptions {
  /** Serves HTTPS, and requires a client certificate from this CA. */
  ca?: CertificateAuthority;
  /** Passwords by user, for basic authentication. */
  users?: Record<string, string>;
  /** A path in front of the API, such as `/metrics-store`. */
  prefix?: string;
  /** `false` is a server that has just lost its storage. By default it has `up` samples from five minutes ago. */
  hasHistory?: boolean;
  /** `false` leaves out the target that serves `series`, so that there is no `up` series. */
  hasDefaultTarget?: boolean;
}

/** A group of scrape targets, in the format of file-based service discovery. */
export interface TargetGroup {
  targets: string[];
  labels: Record<string, string>;
}

export interface Prometheus {
  url: string;
  port: number;
  /** What it scrapes several times a second: values by series, such as `jobs{queue="a"}`. */
  series: Map<string, number | string>;
  /** Replaces the discovered targets. Prometheus applies the change within about five seconds. */
  setTargets(groups: TargetGroup[]): void;
}

/**
 * An `up` sample that is too old for an instant query, and shows that the server was scraping five minutes ago.
 * Its timestamp advances only when the first is about to expire, so a query at a fixed time keeps its result.
 */
function formatUpHistory(startTimeMs: number): string {
  const timeMs = Date.now() - startTimeMs < 290_000 ? startTimeMs : Date.now();
  return `up{history="true"} 1 ${timeMs - 301_000}\n`;
}

async function buildWebConfig({ ca, users = {} }: PrometheusOptions): Promise<object> {
  const pair = await ca?.issueServer();
  const hashed = Object.entries(users).map(([user, password]) => [
    user,
    Bun.password.hashSync(password, { algorithm: "bcrypt", cost: 4 }),
  ]);
  return {
    basic_auth_users: Object.fromEntries(hashed),
    tls_server_config: pair && {
      cert_file: pair.certFile,
      key_file: pair.keyFile,
      client_auth_type: "RequireAndVerifyClientCert",
      client_ca_file: ca?.certFile,
    },
  };
}

export async function startPrometheus(options: PrometheusOptions = {}): Promise<Prometheus> {
  const { ca, prefix = "", hasHistory = true, hasDefaultTarget = true } = options;
  const conda = await ensureCondaEnv("prometheus", ["prometheus=2.34.0"]);
  const series: Prometheus["series"] = new Map();
  // A sample with a time of its own is not marked stale when one scrape is late.
  const formatLines = (): string[] => [...series].map((sample) => `${sample.join(" ")} ${Date.now()}\n`);
  const startTimeMs = Date.now();
  const target = await startFakeServer(() => ({
    body: formatLines().join("") + (hasHistory ? formatUpHistory(startTimeMs) : ""),
  }));
  const dir = createScratchDir("prometheus");
  const instance = new URL(target.url).host;
  const setTargets = (groups: TargetGroup[]): void => {
    writeFileSync(join(dir, "targets.tmp"), JSON.stringify(groups));
    renameSync(join(dir, "targets.tmp"), join(dir, "targets.json"));
  };
  setTargets([]);
  const jobs = [
    { job_name: "test", scrape_interval: "300ms", static_configs: [{ targets: hasDefaultTarget ? [instance] : [] }] },
    { job_name: "discovered", scrape_interval: "1s", file_sd_configs: [{ files: [join(dir, "targets.json")] }] },
  ];
  writeFileSync(join(dir, "prometheus.yml"), stringify({ scrape_configs: jobs }));
  writeFileSync(join(dir, "web.yml"), stringify(await buildWebConfig(options)));
  const port = await reservePort();
  const flags = [
    `--web.listen-address=${LOOPBACK}:${port}`,
    "--web.config.file=web.yml",
    `--web.route-prefix=${prefix || "/"}`,
  ];
  const server = startProcess("prometheus", [conda.bin("prometheus"), ...flags], { cwd: dir });
  await server.waitForReady(async () => server.readOutput().includes("ready to receive web requests"));
  return { url: `${ca ? "https" : "http"}://${LOOPBACK}:${port}${prefix}`, port, series, setTargets };
}
