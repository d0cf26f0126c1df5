import type { DataKind } from "../../kube/secret-reader.ts";
import { formatKeyTarget, traceLookup } from "../lookup.ts";
import type { AuthProvider } from "../provider.ts";

type KeyProvider = AuthProvider<"secretTargetRef" | "configMapTargetRef">;

function defineKeyProvider(field: KeyProvider["field"], kind: DataKind): KeyProvider {
  return {
    field,
    doc: `Keys of ${kind}s.`,
    listParameters: (refs) => refs,
    async resolve(refs, { trace, reader }, namespace) {
      for (const ref of refs) {
        const target = formatKeyTarget(kind, namespace, ref.name, ref.key);
        trace.auth.set(ref.parameter, traceLookup(target, await reader.getKey(kind, namespace, ref)));
      }
    },
  };
}

export const configMapProvider: KeyProvider = defineKeyProvider("configMapTargetRef", "ConfigMap");
export const secretProvider: KeyProvider = defineKeyProvider("secretTargetRef", "Secret");
