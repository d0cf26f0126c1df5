import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { parse } from "yaml";
import { sleep } from "../assertions/wait.ts";

// biome-ignore lint/suspicious/noExplicitAny: tests reach into objects of every kind
export type KubeObject = Record<string, any>;

export interface ApiResponse {
  status: number;
  body: KubeObject;
  warnings: string[];
}

/** A kept-alive JSON client, cheap enough to poll with. Every method but `request` throws unless it gets a 2xx. */
export interface KubeApi {
  request(method: string, path: string, body?: unknown, contentType?: string): Promise<ApiResponse>;
  get(path: string): Promise<KubeObject>;
  post(path: string, body: unknown): Promise<KubeObject>;
  /** A JSON merge patch. */
  patch(path: string, body: unknown): Promise<KubeObject>;
  delete(path: string, options?: unknown): Promise<KubeObject>;
  /** Server-side apply. */
  apply(object: KubeObject): Promise<KubeObject>;
  /** Reports each object there is, then each change, across API server restarts, until the result is called. */
  watch(path: string, onChange: (object: KubeObject, deleted: boolean) => void): () => void;
}

const kindsByApiVersion: Record<string, string> = {
  v1: "Pod Secret ConfigMap Event Service ServiceAccount Namespace Node ResourceQuota LimitRange",
  "apps/v1": "Deployment StatefulSet ReplicaSet",
  "batch/v1": "Job",
  "autoscaling/v2": "HorizontalPodAutoscaler",
  "coordination.k8s.io/v1": "Lease",
  "rbac.authorization.k8s.io/v1": "Role RoleBinding ClusterRole ClusterRoleBinding",
  "apiextensions.k8s.io/v1": "CustomResourceDefinition",
  "apiregistration.k8s.io/v1": "APIService",
  "admissionregistration.k8s.io/v1": "ValidatingWebhookConfiguration MutatingWebhookConfiguration",
  "keda.sh/v1alpha1": "ScaledObject ScaledJob TriggerAuthentication ClusterTriggerAuthentication",
  "keda-ts.dev/v1alpha1": "Explanation",
};
const clusterScoped = /^(Cluster.*|Namespace|Node|CustomResourceDefinition|APIService|.*WebhookConfiguration)$/;

/** The API path of a well-known kind such as `Job`, or of any other written as `example.com/v1/Widget`. */
export function getApiPath(type: string, namespace?: string, name?: string): string {
  const kind = type.slice(type.lastIndexOf("/") + 1);
  const known = Object.entries(kindsByApiVersion).find(([, kinds]) => kinds.split(" ").includes(kind));
  const apiVersion = type.slice(0, -kind.length - 1) || known?.[0];
  if (!apiVersion) throw new Error(`Unknown kind ${kind}: write it as GROUP/VERSION/${kind}`);
  const root = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
  const scope = namespace && !clusterScoped.test(kind) ? `/namespaces/${namespace}` : "";
  const plural = `${kind.toLowerCase().replace(/cy$/, "cie").replace(/ss$/, "sse")}s`;
  return `${root}${scope}/${plural}${name ? `/${name}` : ""}`;
}

/** Reads a kubeconfig that has one cluster and one user, with embedded certificates or a token. */
export function createKubeApi(kubeconfig: string): KubeApi {
  const config = parse(readFileSync(kubeconfig, "utf8"));
  const [{ cluster }] = config.clusters;
  const [{ user }] = config.users;
  const decodeBase64 = (data?: string): string | undefined => data && atob(data);
  const options = {
    agent: new Agent({ keepAlive: true }),
    ca: decodeBase64(cluster["certificate-authority-data"]),
    cert: decodeBase64(user["client-certificate-data"]),
    key: decodeBase64(user["client-key-data"]),
  };

  function sendWithBody(
    method: string,
    path: string,
    body?: unknown,
    type = "application/json",
  ): Promise<IncomingMessage> {
    const content = JSON.stringify(body) ?? "";
    const headers = {
      "content-type": type,
      "content-length": Buffer.byteLength(content),
      ...(user.token && { authorization: `Bearer ${user.token}` }),
    };
    return new Promise((resolve, reject) => {
      request(cluster.server + path, { ...options, method, headers }, resolve)
        .on("error", reject)
        .end(content);
    });
  }

  const sendRequest: KubeApi["request"] = async (...args) => {
    const response = await sendWithBody(...args);
    const content = await text(response);
    // The API server rejects a list with 429 while it fills the kind's watch cache, as after a change to a CRD.
    if (response.statusCode === 429 && args[0] === "GET") return sleep(200).then(() => sendRequest(...args));
    const quoted = String(response.headers.warning ?? "").match(/"(?:[^"\\]|\\.)*"/g) ?? [];
    return {
      status: response.statusCode ?? 0,
      body: response.headers["content-type"]?.includes("json") ? JSON.parse(content) : { message: content },
      warnings: quoted.map((warning) => JSON.parse(warning)),
    };
  };

  async function callApi(...args: Parameters<typeof sendWithBody>): Promise<KubeObject> {
    const { status, body } = await sendRequest(...args);
    if (status >= 300) throw Object.assign(new Error(`${args[0]} ${args[1]}: ${status} ${body.message}`), { status });
    return body;
  }

  return {
    request: sendRequest,
    get: (path) => callApi("GET", path),
    post: (path, body) => callApi("POST", path, body),
    patch: (path, body) => callApi("PATCH", path, body, "application/merge-patch+json"),
    delete: (path, options) => callApi("DELETE", path, options),
    apply(object) {
      const path = getApiPath(`${object.apiVersion}/${object.kind}`, object.metadata.namespace, object.metadata.name);
      return callApi("PATCH", `${path}?fieldManager=e2e&force=true`, object, "application/apply-patch+yaml");
    },
    watch(path, onChange) {
      let stopped = false;
      let stream: IncomingMessage | undefined;
      const known = new Map<string, KubeObject>();

      function reportObject(object: KubeObject, deleted: boolean): void {
        if (deleted) known.delete(object.metadata.uid);
        else known.set(object.metadata.uid, object);
        if (!stopped) onChange(object, deleted);
      }

      async function listAndWatch(): Promise<void> {
        const list = await callApi("GET", path);
        const present = new Set(list.items.map((item: KubeObject) => item.metadata.uid));
        for (const [uid, object] of known) if (!present.has(uid)) reportObject(object, true);
        for (const item of list.items) reportObject(item, false);
        const query = `${path.includes("?") ? "&" : "?"}watch=true&resourceVersion=${list.metadata.resourceVersion}`;
        stream = await sendWithBody("GET", path + query);
        if (stopped) stream.destroy();
        for await (const line of createInterface({ input: stream })) {
          const { type, object } = JSON.parse(line);
          if (type === "ERROR") return;
          reportObject(object, type === "DELETED");
        }
      }

      void (async () => {
        while (!stopped) {
          await listAndWatch().catch(() => {});
          await sleep(500);
        }
      })();
      return () => {
        stopped = true;
        stream?.destroy();
      };
    },
  };
}
