import { globSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { ensureCondaEnv } from "../harness/process/conda.ts";
import { isListening, LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";
import { getJavaCommand } from "./maven.ts";

const OPENED_PACKAGES = [
  ..."java.io java.lang java.lang.reflect java.nio java.util java.util.concurrent java.util.concurrent.atomic".split(
    " ",
  ),
  ..."jdk.internal.misc jdk.internal.ref jdk.internal.loader sun.nio.ch".split(" "),
];

/** One node, whose only login is the default: user and password `cassandra`. */
export async function startCassandra(): Promise<{ port: number }> {
  // Cassandra 5 does not run on a later Java.
  const [conda, [, ...javaFlags]] = await Promise.all([
    ensureCondaEnv("java-17", ["openjdk=17.0.18"]),
    getJavaCommand("cassandra", ["org.apache.cassandra:cassandra-all:5.0.9"]),
  ]);
  const [port, storagePort, dir] = [await reservePort(), await reservePort(), createScratchDir("cassandra")];
  const seeds = `${LOOPBACK}:${storagePort}`;
  const settings = {
    partitioner: "org.apache.cassandra.dht.Murmur3Partitioner",
    endpoint_snitch: "SimpleSnitch",
    seed_provider: [{ class_name: "org.apache.cassandra.locator.SimpleSeedProvider", parameters: [{ seeds }] }],
    authenticator: "PasswordAuthenticator",
    commitlog_sync: "periodic",
    commitlog_sync_period: "10000ms",
    listen_address: LOOPBACK,
    rpc_address: LOOPBACK,
    storage_port: storagePort,
    native_transport_port: port,
    num_tokens: 1,
    request_timeout: "60s",
    read_request_timeout: "60s",
    range_request_timeout: "60s",
    write_request_timeout: "60s",
    native_transport_timeout: "60s",
  };
  writeFileSync(join(dir, "cassandra.yaml"), JSON.stringify(settings, undefined, 1));
  const appender =
    '<appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%p %m%n</pattern></encoder></appender>';
  writeFileSync(
    join(dir, "logback.xml"),
    `<configuration>${appender}<root level="WARN"><appender-ref ref="out"/></root></configuration>`,
  );
  const properties = {
    "cassandra.config": `file://${dir}/cassandra.yaml`,
    "cassandra.storagedir": dir,
    "cassandra-foreground": "yes",
    "cassandra.skip_wait_for_gossip_to_settle": 0,
    "cassandra.superuser_setup_delay_ms": 0,
    "cassandra.ring_delay_ms": 1000,
    "cassandra.auth_bcrypt_gensalt_log2_rounds": 4,
    "cassandra.unsafesystem": true,
    "logback.configurationFile": join(dir, "logback.xml"),
  };
  const [agent] = globSync(join(dirname(javaFlags.at(-1) as string), "jamm-*.jar"));
  const server = startProcess("cassandra", [
    conda.bin("java"),
    ...javaFlags,
    `-javaagent:${agent}`,
    ...OPENED_PACKAGES.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`),
    ...Object.entries(properties).map(([name, value]) => `-D${name}=${value}`),
    "org.apache.cassandra.service.CassandraDaemon",
  ]);
  await server.waitForReady(() => isListening(port), 600_000);
  return { port };
}
