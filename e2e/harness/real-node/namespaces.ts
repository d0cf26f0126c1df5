// The node's Linux namespaces. Its root is an unprivileged host ID, so the kubelet cannot change a cgroup or sysctl of
// the host. Its network namespace has no interface to the host's.
import { writeFileSync } from "node:fs";
import { buildPackageEnv } from "../process/debian.ts";
import { runOk, startProcess } from "../process/process.ts";
import { unpackNodePackages } from "./packages.ts";

export const BRIDGE_NAME = "pods0";
export const POD_SUBNET = "10.88.0.0/24";
/** The address of the bridge, at which pods reach the node and the brokers without NAT. */
export const NODE_ADDRESS = "10.88.0.1";
/** The cluster IP of the `kubernetes` Service. There is no kube-proxy, so the API server itself listens on it. */
export const API_SERVICE_ADDRESS = "10.96.0.1";
export const NODE_NAME = "node";

/** The variable that passes the host PID of the namespaces' init process to the test process. */
export const INIT_PID_VARIABLE = "E2E_NODE_INIT_PID";

const ID_MAP = "0 100000 65536";

/** Returns the prefix that runs a command in all the namespaces of `initPid`, as their root. */
export function buildEnterCommand(initPid: number): string[] {
  return ["nsenter", `--target=${initPid}`, "--user", "--mount", "--net", "--pid", "--uts", "--ipc"];
}

/** Creates the namespaces and returns the host PID of their init process. They end when this process does. */
export async function createNamespaces(): Promise<number> {
  const env = buildPackageEnv(await unpackNodePackages());
  const unshare = startProcess("node-init", [
    ...["unshare", "--user", "--mount", "--net", "--pid", "--uts", "--ipc", "--kill-child", "--mount-proc"],
    // As PID 1, bash reaps orphaned container processes while it waits.
    ...["bash", "-c", "echo started; sleep infinity & wait"],
  ]);
  await unshare.waitForReady(() => unshare.readOutput().includes("started"));
  const initPid = Number(await runOk(["pgrep", "--parent", String(unshare.pid)], { env }));
  for (const file of ["uid_map", "gid_map"]) writeFileSync(`/proc/${initPid}/${file}`, ID_MAP);

  const mounts = ["/run", "/var/lib", "/var/log"].map((path) => `mount --no-mtab --types tmpfs tmpfs ${path}`);
  const script = [...mounts, "mount --make-rshared /", `hostname ${NODE_NAME}`];
  await runOk([...buildEnterCommand(initPid), "sh", "-ec", script.join("\n")]);

  const network = [
    "link set lo up",
    `address add ${API_SERVICE_ADDRESS}/32 dev lo`,
    // Without a fixed MAC address, a bridge takes that of a port, and changes it when that pod is deleted.
    `link add ${BRIDGE_NAME} address 02:00:00:00:00:01 type bridge`,
    `address add ${NODE_ADDRESS}/24 dev ${BRIDGE_NAME}`,
    `link set ${BRIDGE_NAME} up`,
  ];
  await runOk(["nsenter", `--target=${initPid}`, "--net", "ip", "-batch", "-"], {
    input: `${network.join("\n")}\n`,
    env,
  });
  return initPid;
}

/** Returns `initPid` in a process that `enter.ts` started. Throws in any other, before a server can bind on the host. */
export function getInitPid(): number {
  const initPid = Number(process.env[INIT_PID_VARIABLE]);
  if (!initPid) throw new Error(`${INIT_PID_VARIABLE} is not set: run tests on this provider with make e2e-node`);
  return initPid;
}
