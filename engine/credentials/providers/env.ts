// One variable of a workload's container, as the kubelet would set it. Reads only the objects that decide its value.
import type { Container } from "../../api/workloads.ts";
import { TriggerError } from "../../util/errors.ts";
import {
  createDangling,
  formatKeyTarget,
  formatNotFound,
  getDataKey,
  type LookupResult,
  type ReferenceLookup,
  type TracedValue,
  type TrackingSecretReader,
  traceLookup,
} from "../lookup.ts";
import type { AuthProvider } from "../provider.ts";
import type { Resolution } from "../resolution.ts";

/** Limits expansion, which is exponential if each variable references the previous one twice. */
const MAX_LENGTH = 2 ** 20;
const REFERENCE = /\$\$|\$\(([^()]+)\)/g;

type EnvVariable = NonNullable<Container["env"]>[number];

export const envProvider: AuthProvider<"env"> = {
  field: "env",
  doc: "Variables of the workload's container.",
  listParameters: (refs) => refs,
  async resolve(refs, resolution) {
    for (const { parameter, name, containerName } of refs)
      resolution.trace.auth.set(parameter, await resolveContainerVariable(name, containerName, resolution));
  },
};

export async function resolveContainerVariable(
  name: string,
  containerName: string | undefined,
  { request: { namespace, podSpec }, reader }: Resolution,
): Promise<TracedValue> {
  const traceResult = (result: LookupResult): TracedValue => traceLookup(`variable/${namespace}/${name}`, result);
  const containers = podSpec?.containers ?? [];
  if (containers.length === 0) return traceResult({ missing: `the workload has no pod template to read ${name} from` });
  const container = containerName ? containers.find((item) => item.name === containerName) : containers[0];
  if (!container) return traceResult({ missing: `the workload has no container ${containerName}`, isFatal: true });
  const env = new ContainerEnv(container, namespace, reader);
  const result = (await env.find(name)) ?? { missing: `container ${container.name} has no variable ${name}` };
  return { result, lookups: [...env.lookups, ...traceResult(result).lookups] };
}

class ContainerEnv {
  readonly lookups: ReferenceLookup[] = [];
  readonly #evaluated = new Map<EnvVariable, Promise<LookupResult | undefined>>();

  constructor(
    private readonly container: Container,
    private readonly namespace: string,
    private readonly reader: TrackingSecretReader,
  ) {}

  /** Returns the last definition of `name` below index `before`, or else its value from `envFrom`. */
  async find(name: string, before = this.container.env?.length ?? 0): Promise<LookupResult | undefined> {
    for (let index = before - 1; index >= 0; index--) {
      const variable = this.container.env?.[index];
      if (variable?.name !== name) continue;
      const result = await this.#evaluated.getOrInsertComputed(variable, () => this.#evaluate(variable, index));
      if (result) return result;
    }
    return this.#resolveEnvFrom(name);
  }

  #record(target: string, result: LookupResult): void {
    this.lookups.push(...traceLookup(target, result).lookups);
  }

  async #evaluate({ name, value, valueFrom }: EnvVariable, index: number): Promise<LookupResult | undefined> {
    if (value || !valueFrom) return this.#expand(name, value ?? "", index);
    const selector = valueFrom.secretKeyRef ?? valueFrom.configMapKeyRef;
    if (!selector)
      return { missing: `variable ${name} comes from a field of the pod, which has no value outside a pod` };
    const kind = valueFrom.secretKeyRef ? "Secret" : "ConfigMap";
    const result = await this.reader.getKey(kind, this.namespace, selector);
    this.#record(formatKeyTarget(kind, this.namespace, selector.name, selector.key), result);
    if ("value" in result || !selector.optional) return result;
    return (await this.find(name, index)) ?? { missing: result.missing, dangling: result.dangling };
  }

  async #expand(name: string, text: string, index: number): Promise<LookupResult> {
    let value = "";
    let copied = 0;
    let dangling: string | undefined;
    for (const match of text.matchAll(REFERENCE)) {
      const result: LookupResult | undefined =
        match[1] === undefined ? { value: "$" } : await this.find(match[1], index);
      if (result && "missing" in result && result.isFatal) return result;
      dangling ??= result?.dangling;
      value += text.slice(copied, match.index) + (!result ? match[0] : "value" in result ? result.value : "");
      copied = match.index + match[0].length;
      if (value.length > MAX_LENGTH) throw new TriggerError("invalid-config", `variable ${name} exceeds 1 MiB`);
    }
    return { value: value + text.slice(copied), dangling };
  }

  async #resolveEnvFrom(name: string): Promise<LookupResult | undefined> {
    let missingOptional: LookupResult | undefined;
    for (const { prefix = "", secretRef, configMapRef } of (this.container.envFrom ?? []).toReversed()) {
      const source = configMapRef ?? secretRef;
      if (!source || !name.startsWith(prefix)) continue;
      const kind = configMapRef ? "ConfigMap" : "Secret";
      // As in KEDA, a restricted Secret is skipped, so that a ConfigMap can still provide the variable.
      const restriction = this.reader.describeRestriction(kind, this.namespace);
      if (restriction) {
        missingOptional ??= { missing: `Secret ${this.namespace}/${source.name} cannot be read: ${restriction}` };
        continue;
      }
      const data = await this.reader.getData(kind, this.namespace, source.name);
      const key = name.slice(prefix.length);
      const result = data
        ? getDataKey(data, key, `${kind} ${this.namespace}/${source.name}`)
        : createDangling(formatNotFound(kind, this.namespace, source.name));
      this.#record(formatKeyTarget(kind, this.namespace, source.name, key), result);
      if (!data && !source.optional) return { ...result, isFatal: true };
      if (data && Object.hasOwn(data, key)) return result;
      if (!data) missingOptional ??= result;
    }
    return missingOptional;
  }
}
