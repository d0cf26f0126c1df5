import type { KubeObject, ObjectMeta } from "../../api/common.ts";
import { API, buildApiPath } from "../../api/paths.ts";
import type { KubeClient } from "../../kube/client.ts";
import defer * as kubeClient from "../../kube/client.ts";
import { TriggerError } from "../../util/errors.ts";
import { ExpiringCache, type ExpiringValue, withTtl } from "../../util/expiring-cache.ts";
import { getErrorMessage } from "../../util/messages.ts";
import { formatNotFound } from "../lookup.ts";
import type { AuthProvider } from "../provider.ts";

const TOKEN_SECONDS = 3600;
const TOKEN_RULE = "create on serviceaccounts/token";
const ACCOUNT_TTL_MS = 90_000;

type ServiceAccountIdentity = Pick<ObjectMeta, "uid" | "annotations">;
type ServiceAccountRef = { namespace: string; name: string };
type ClientCaches = { strings: ExpiringCache<string>; accounts: ExpiringCache<ServiceAccountIdentity> };

export const REQUESTED_TOKEN = "a ServiceAccount token requested with your permissions";
const cachesByClient = new WeakMap<KubeClient, ClientCaches>();

function getClientCaches(kube: KubeClient | undefined): ClientCaches & { kube: KubeClient } {
  if (!kube) throw new TriggerError("invalid-config", "using a ServiceAccount requires a connection to the cluster");
  const caches = cachesByClient.get(kube) ?? { strings: new ExpiringCache(), accounts: new ExpiringCache() };
  cachesByClient.set(kube, caches);
  return { ...caches, kube };
}

function toTriggerError(error: unknown, { namespace, name }: ServiceAccountRef, action: string, rule: string): Error {
  if (kubeClient.hasStatus(error, 404))
    return new TriggerError("not-found", formatNotFound("ServiceAccount", namespace, name));
  const prefix = `the controller cannot ${action} ServiceAccount ${namespace}/${name}`;
  return kubeClient.hasStatus(error, 403)
    ? new TriggerError("forbidden", `${prefix}: grant the controller ${rule} for that name`)
    : new TriggerError("unavailable", `${prefix}: ${getErrorMessage(error)}`);
}

async function getOwnUsername(kube: KubeClient, signal: AbortSignal): Promise<ExpiringValue<string>> {
  const review = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
  const path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
  const { status } = await kube.create<{ status: { userInfo: { username: string } } }>(path, review, { signal });
  return withTtl(status.userInfo.username, Number.POSITIVE_INFINITY);
}

/** Rejects the controller's own ServiceAccount, because a trigger's author chooses where the token is sent. */
export async function getServiceAccountToken(
  client: KubeClient | undefined,
  account: ServiceAccountRef,
  signal: AbortSignal,
): Promise<ExpiringValue<string>> {
  const { kube, strings } = getClientCaches(client);
  const { namespace, name } = account;
  const { value: controller } = await strings.get("username", signal, (shared) => getOwnUsername(kube, shared));
  if (controller === `system:serviceaccount:${namespace}:${name}`) {
    const message = `ServiceAccount ${namespace}/${name} is the controller's own: use another ServiceAccount`;
    throw new TriggerError("policy", message);
  }
  // A token is bound to the ServiceAccount's UID, so it is invalid for a recreated account of the same name.
  const current = await readServiceAccount(kube, account, signal);
  const token = await strings.get([namespace, name, current.value.uid], signal, async (shared) => {
    const path = buildApiPath(API.ServiceAccount, namespace, name, "token");
    const request = { spec: { expirationSeconds: TOKEN_SECONDS } };
    const { spec, status } = await kube
      .create<typeof request & { status: { token: string } }>(path, request, { signal: shared })
      .catch((error) => Promise.reject(toTriggerError(error, account, "get a token for", TOKEN_RULE)));
    return withTtl(status.token, spec.expirationSeconds * 1000);
  });
  return { ...token, refreshAt: Math.min(token.refreshAt, current.refreshAt) };
}

export function readServiceAccount(
  client: KubeClient | undefined,
  account: ServiceAccountRef,
  signal: AbortSignal,
): Promise<ExpiringValue<ServiceAccountIdentity>> {
  const { kube, accounts } = getClientCaches(client);
  return accounts.get([account.namespace, account.name], signal, async (shared) => {
    const { metadata } = await kube
      .get<KubeObject>(buildApiPath(API.ServiceAccount, account.namespace, account.name), { signal: shared })
      .catch((error) => Promise.reject(toTriggerError(error, account, "read", "get on serviceaccounts")));
    return withTtl({ uid: metadata.uid, annotations: metadata.annotations }, ACCOUNT_TTL_MS);
  });
}

export const serviceAccountTokenProvider: AuthProvider<"boundServiceAccountToken"> = {
  field: "boundServiceAccountToken",
  doc: "A token of a ServiceAccount, renewed before it expires.",
  listParameters: (refs) => refs,
  describeLocalCredential: (refs) => (refs.length > 0 ? REQUESTED_TOKEN : undefined),
  async resolve(refs, resolution, namespace) {
    for (const { parameter, serviceAccountName: name } of refs) {
      const { value, refreshAt } = await resolution.callService("the API server", (signal) =>
        getServiceAccountToken(resolution.sources.kube, { namespace, name }, signal),
      );
      resolution.setValue(parameter, value);
      resolution.scheduleRefresh(refreshAt);
    }
  },
};
