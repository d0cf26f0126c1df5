import type { KubeObject } from "../harness/cluster/kube-api.ts";

export function buildServiceAccount(name: string, annotations?: Record<string, string>): KubeObject {
  return { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, annotations } };
}

/** Lets the ServiceAccount `name` do one thing in its namespace. */
export function buildRbacGrant(namespace: string, name: string, verb: string, resource: string): KubeObject[] {
  const common = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name } };
  const subjects = [{ kind: "ServiceAccount", name, namespace }];
  return [
    { ...common, kind: "Role", rules: [{ apiGroups: [""], verbs: [verb], resources: [resource] }] },
    {
      ...common,
      kind: "RoleBinding",
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name },
      subjects,
    },
  ];
}
