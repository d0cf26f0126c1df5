import { createScratchDir } from "../harness/process/cleanup.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { type ManagedProcess, runOk, startProcess } from "../harness/process/process.ts";
import { ensureTool } from "../harness/process/tools.ts";

export interface EtcdCluster {
  members: { port: number; address: string; process: ManagedProcess }[];
  /** Runs etcdctl against the running members, as `root` with the password `root`. */
  runEtcdctl(...args: string[]): Promise<string>;
}

export async function startEtcd(memberCount: number): Promise<EtcdCluster> {
  const conda = await ensureTool("kubernetes");
  const reserveMember = async () => ({
    port: await reservePort(),
    peerUrl: `http://${LOOPBACK}:${await reservePort()}`,
  });
  const reserved = await Promise.all(Array.from({ length: memberCount }, reserveMember));
  const members = reserved.map(({ port, peerUrl }, index) => {
    const address = `${LOOPBACK}:${port}`;
    const flags = {
      name: `member${index}`,
      "data-dir": createScratchDir("etcd"),
      "listen-client-urls": `http://${address}`,
      "advertise-client-urls": `http://${address}`,
      "listen-peer-urls": peerUrl,
      "initial-advertise-peer-urls": peerUrl,
      "initial-cluster": reserved.map((peer, peerIndex) => `member${peerIndex}=${peer.peerUrl}`).join(","),
      "bcrypt-cost": 4,
      // A request times out after 5 s plus twice this, which a write to a busy disk can exceed at the default of 1 s.
      ...(memberCount === 1 && { "election-timeout": 10_000 }),
    };
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    return { port, address, process: startProcess("etcd", [conda.bin("etcd"), ...args]) };
  });
  function runEtcdctl(...args: string[]): Promise<string> {
    const endpoints = members.flatMap(({ address, process }) => (process.isRunning() ? address : []));
    const flags = [`--endpoints=${endpoints}`, "--user=root:root", "--dial-timeout=30s", "--command-timeout=30s"];
    return runOk([conda.bin("etcdctl"), ...flags, ...args]);
  }
  await members[0]?.process.waitForReady(() => runEtcdctl("endpoint", "health").then(() => true));
  return { members, runEtcdctl };
}
