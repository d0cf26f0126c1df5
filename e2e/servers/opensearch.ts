import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { ensureCondaEnv } from "../harness/process/conda.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";
import { createJsonClient, type JsonServer } from "./json-client.ts";

/** Each module adds to the start-up time. */
const MODULES = ["transport-netty4", "lang-mustache"];

/** One node without the security plugin, so it ignores credentials. */
export async function startOpenSearch(): Promise<JsonServer> {
  const conda = await ensureCondaEnv("opensearch", ["opensearch=3.5.0"]);
  const [distribution, home] = [join(conda.prefix, "libexec/opensearch"), createScratchDir("opensearch")];
  const [port, transportPort] = await Promise.all([reservePort(), reservePort()]);
  for (const name of ["config", "plugins", "logs", "tmp"]) mkdirSync(join(home, name));
  for (const name of MODULES)
    cpSync(join(distribution, "modules", name), join(home, "modules", name), { recursive: true });
  const logging = [
    "appender.out.type=Console",
    "appender.out.name=out",
    "rootLogger.level=info",
    "rootLogger.appenderRef.out.ref=out",
  ];
  writeFileSync(join(home, "config/log4j2.properties"), logging.join("\n"));
  const settings = {
    "discovery.type": "single-node",
    "network.host": LOOPBACK,
    "http.port": port,
    "transport.port": transportPort,
    "cluster.routing.allocation.disk.threshold_enabled": false,
    "indices.breaker.total.use_real_memory": false,
  };
  writeFileSync(join(home, "config/opensearch.yml"), JSON.stringify(settings));
  // OpenSearch does not run as root. In a user namespace it has another ID and the same files.
  const asUser = process.getuid?.() === 0 ? ["unshare", "--map-user=1", "--map-group=1"] : [];
  const server = startProcess(
    "opensearch",
    [
      ...asUser,
      conda.bin("java"),
      ...["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx512m"],
      ...[`-Dopensearch.path.home=${home}`, `-Dopensearch.path.conf=${home}/config`, `-Djava.io.tmpdir=${home}/tmp`],
      ...["-Dopensearch.distribution.type=tar", "-Dlog4j2.disable.jmx=true"],
      `-javaagent:${distribution}/agent/opensearch-agent.jar`,
      ...["-cp", join(distribution, "lib/*"), "org.opensearch.bootstrap.OpenSearch"],
    ],
    { cwd: home },
  );
  const client = createJsonClient(port);
  await server.waitForReady(() => client.send("GET", "/_cluster/health?wait_for_status=yellow"), 600_000);
  return client;
}
