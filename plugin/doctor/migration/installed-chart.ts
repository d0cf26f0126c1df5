// Whether the installed keda-ts, or else the chart with its defaults, meets a requirement.
import type { KubeObject } from "../../../engine/api/common.ts";
import { API, buildApiPath } from "../../../engine/api/paths.ts";
import type { PodTemplate } from "../../../engine/api/workloads.ts";
import { isIdentityAllowed } from "../../../engine/credentials/policy.ts";
import type { KubeClient } from "../../../engine/kube/client.ts";
import { listAll } from "../../../engine/kube/watch.ts";
import { KEDA_TS_LABEL, type Leader } from "../../cluster/installation.ts";
import { ignoreForbiddenOrNotFound } from "../../cluster/optional.ts";
import type { MigrationFinding } from "./finding.ts";
import type { Requirement } from "./requirements.ts";

/** The default of the chart's `rbac.scaledRefKinds`. */
export const DEFAULT_KIND = { apiGroup: "argoproj.io", kind: "Rollout" };

export class InstalledChart {
  readonly #reviews = new Map<string, Promise<boolean | undefined>>();

  private constructor(
    private readonly kube: KubeClient,
    private readonly leaders: Leader[],
    private readonly usernames: string[],
  ) {}

  /** `leaders` are the live ones of keda-ts. */
  static async load(kube: KubeClient, leaders: Leader[]): Promise<InstalledChart> {
    const lists = [...new Set(leaders.map(({ namespace }) => namespace))].map(async (namespace) => {
      const deployments = await listAll<KubeObject & { spec: { template: PodTemplate } }>(
        kube,
        buildApiPath(API.Deployment, namespace),
        {
          query: { labelSelector: KEDA_TS_LABEL },
        },
      ).catch(ignoreForbiddenOrNotFound);
      return (deployments ?? []).map(
        ({ spec }) => `system:serviceaccount:${namespace}:${spec.template.spec?.serviceAccountName}`,
      );
    });
    return new InstalledChart(kube, leaders, (await Promise.all(lists)).flat());
  }

  async check(requirement: Requirement, namespace: string): Promise<MigrationFinding | undefined> {
    const buildBlocker = (
      isMet: boolean | undefined,
      rule: string,
      chartValue: string,
      message: string,
    ): MigrationFinding | undefined =>
      isMet
        ? undefined
        : { severity: "blocker", rule, message, remedy: `set the chart value ${chartValue}, as below`, chartValue };
    const settings = this.leaders.flatMap((leader) => leader.settings ?? []);
    switch (requirement.type) {
      case "targetKind": {
        const { apiGroup: group, kind, plural: resource } = requirement;
        // An observer may only get /scale, and the same chart value adds the right to write it.
        const isAllowed = await this.#isAllowed({ verb: "get", group, resource, subresource: "scale", namespace });
        const isDefault = group === DEFAULT_KIND.apiGroup && kind === DEFAULT_KIND.kind;
        return buildBlocker(
          isAllowed ?? isDefault,
          "target-rbac",
          "rbac.scaledRefKinds",
          `keda-ts has no permission to scale a ${kind}`,
        );
      }
      case "token": {
        const { namespace, name } = requirement;
        const isAllowed = await this.#isAllowed({
          verb: "create",
          resource: "serviceaccounts",
          subresource: "token",
          namespace,
          name,
        });
        const message = `keda-ts has no permission to request a token for ServiceAccount ${namespace}/${name}`;
        return buildBlocker(isAllowed, "token-rbac", "rbac.serviceAccountTokens", message);
      }
      case "secretAccess": {
        const isAllowed = await this.#isAllowed({ verb: "get", resource: "secrets", namespace });
        const message = "keda-ts has no permission to read the Secret of a kubernetes-resource trigger";
        return buildBlocker(isAllowed ?? true, "secret-rbac", "rbac.restrictSecretAccess", message);
      }
      case "identity": {
        const isAllowed = settings.some((item) => isIdentityAllowed(namespace, item));
        return buildBlocker(
          isAllowed,
          "identity",
          "controller.allowIdentity",
          "this namespace may not use the controller's cloud identity",
        );
      }
      case "hpaMode": {
        const blocker = buildBlocker(
          settings.some(({ mode }) => mode === "hpa"),
          "knative",
          "mode",
          "Knative owns it and waits for an HPA, which direct mode does not create",
        );
        return blocker && { ...blocker, remedy: "leave this namespace to KEDA, or replace KEDA at once with mode=hpa" };
      }
      case "vaultLogin":
        return {
          severity: "warning",
          rule: "vault-role",
          message: "its Vault role must accept the ServiceAccount of keda-ts",
        };
    }
  }

  /** Undefined if keda-ts has no Deployment, or the user may not review its access. */
  #isAllowed(resourceAttributes: Record<string, string>): Promise<boolean | undefined> {
    const key = JSON.stringify(resourceAttributes);
    const reviewAccess = async (user: string): Promise<boolean> => {
      const body = {
        apiVersion: "authorization.k8s.io/v1",
        kind: "SubjectAccessReview",
        spec: { user, resourceAttributes },
      };
      return (
        await this.kube.create<{ status: { allowed: boolean } }>(
          "/apis/authorization.k8s.io/v1/subjectaccessreviews",
          body,
        )
      ).status.allowed;
    };
    const result =
      this.#reviews.get(key) ??
      Promise.all(this.usernames.map(reviewAccess)).then(
        (results) => (results.length > 0 ? results.includes(true) : undefined),
        ignoreForbiddenOrNotFound,
      );
    this.#reviews.set(key, result);
    return result;
  }
}
