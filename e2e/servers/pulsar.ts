import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";
import { getJavaCommand } from "./maven.ts";

/** Maven resolves older versions of these than the broker is built with. */
const OPENTELEMETRY = [
  "common",
  "sdk-common",
  "sdk-logs",
  "sdk-metrics",
  "sdk-trace",
  "sdk-extension-autoconfigure-spi",
];
const ARTIFACTS = [
  "org.apache.pulsar:pulsar-broker:4.2.4",
  "com.fasterxml.jackson.core:jackson-databind:2.18.9",
  ...OPENTELEMETRY.map((name) => `io.opentelemetry:opentelemetry-${name}:1.62.0`),
];
const OPEN_PACKAGES = ["java.io", "java.nio", "sun.net", "jdk.internal.misc", "jdk.internal.platform"];

/**
 * Starts a standalone broker, and returns its admin port. The subscription `workers` has 3 messages on `jobs`, an
 * exclusive consumer on `exclusive`, and the shared consumer `worker-0` with 5 messages on `partitioned`.
 */
export async function startPulsar(): Promise<number> {
  const java = await getJavaCommand("pulsar", ARTIFACTS);
  const [webServicePort, brokerServicePort] = [await reservePort(), await reservePort()];
  const directory = createScratchDir("pulsar");
  const configFile = join(directory, "standalone.conf");
  const settings = {
    clusterName: "standalone",
    bindAddress: LOOPBACK,
    advertisedAddress: LOOPBACK,
    listeningInterface: "lo",
    webServicePort,
    brokerServicePort,
    managedLedgerDefaultEnsembleSize: 1,
    managedLedgerDefaultWriteQuorum: 1,
    managedLedgerDefaultAckQuorum: 1,
    defaultNumberOfNamespaceBundles: 1,
    systemTopicEnabled: false,
    topicLevelPoliciesEnabled: false,
    loadBalancerEnabled: false,
    journalSyncData: false,
    diskUsageThreshold: 0.999,
    diskUsageWarnThreshold: 0.99,
  };
  writeFileSync(
    configFile,
    Object.entries(settings)
      .map(([key, value]) => `${key}=${value}\n`)
      .join(""),
  );
  const command = [
    ...java,
    ...OPEN_PACKAGES.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`),
    "-Djava.net.preferIPv4Stack=true",
    new URL("java/StandalonePulsar.java", import.meta.url).pathname,
    configFile,
    `pulsar://${LOOPBACK}:${brokerServicePort}`,
    `http://${LOOPBACK}:${webServicePort}`,
  ];
  const server = startProcess("pulsar", command, { cwd: directory });
  await server.waitForReady(() => server.readOutput().includes("The topics are ready"), 600_000);
  return webServicePort;
}
