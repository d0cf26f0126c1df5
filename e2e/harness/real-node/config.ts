// The configuration files of containerd, the pod network and the kubelet.
import { stringify } from "yaml";
import { IDLE_IMAGE } from "../containers/workload-images.ts";
import { BRIDGE_NAME, NODE_ADDRESS, POD_SUBNET } from "./namespaces.ts";

/** Where host directories are mounted in the node's mount namespace. */
export const MOUNT_POINTS = {
  packages: "/run/e2e/packages",
  kubernetes: "/run/e2e/kubernetes",
  config: "/run/e2e/config",
};

// A user namespace may not manage the host's cgroups, load AppArmor profiles or lower OOM scores.
const CONTAINERD_CONFIG = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${IDLE_IMAGE}"
  cni = { bin_dir = "${MOUNT_POINTS.packages}/usr/lib/cni", conf_dir = "${MOUNT_POINTS.config}" }
  restrict_oom_score_adj = true
  disable_apparmor = true
  disable_cgroup = true
  disable_hugetlb_controller = true
`;

const POD_NETWORK = {
  name: "pods",
  cniVersion: "1.0.0",
  plugins: [
    {
      type: "bridge",
      bridge: BRIDGE_NAME,
      ipMasq: false,
      ipam: {
        type: "host-local",
        ranges: [[{ subnet: POD_SUBNET, gateway: NODE_ADDRESS }]],
        routes: [{ dst: "0.0.0.0/0" }],
      },
    },
  ],
};

const KUBELET_CONFIG = {
  kind: "KubeletConfiguration",
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock",
  volumePluginDir: "/var/lib/kubelet/volume-plugins",
  // The API server has no client certificate for the kubelet, whose port exists only in the private network namespace.
  authentication: { webhook: { enabled: false }, anonymous: { enabled: true } },
  authorization: { mode: "AlwaysAllow" },
  // No cgroups, iptables rules, DNS or disk accounting are available in the user namespace.
  featureGates: { KubeletInUserNamespace: true },
  enforceNodeAllocatable: [],
  cgroupsPerQOS: false,
  makeIPTablesUtilChains: false,
  resolvConf: "",
  localStorageCapacityIsolation: false,
  // The host's swap, memory and disk usage must not stop the kubelet, evict pods or delete imported images.
  failSwapOn: false,
  evictionHard: { "memory.available": "0%" },
  imageGCHighThresholdPercent: 100,
};

/** File contents, keyed by their names in `MOUNT_POINTS.config`. */
export const CONFIG_FILES: Record<string, string> = {
  "containerd.toml": CONTAINERD_CONFIG,
  "pods.conflist": JSON.stringify(POD_NETWORK),
  "kubelet.yaml": stringify(KUBELET_CONFIG),
};
