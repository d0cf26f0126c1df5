import { formatSuggestion } from "../../engine/util/closest-match.ts";
import { formatList } from "../../engine/util/messages.ts";

export const KINDS = ["ScaledObject", "ScaledJob"] as const;
export type ScalableKind = (typeof KINDS)[number];

export interface ObjectReference {
  kind?: ScalableKind;
  /** Set if `name` is that of the scale target. */
  workloadKind?: string;
  name: string;
}

export function parseKind(arg: string): ScalableKind | undefined {
  const bare = arg.toLowerCase().replace(/(\.v1alpha1)?\.keda\.sh$/, "");
  if (/^(so|scaledobjects?)$/.test(bare)) return "ScaledObject";
  return /^(sj|scaledjobs?)$/.test(bare) ? "ScaledJob" : undefined;
}

function parseWorkloadKind(arg: string): string | undefined {
  const bare = arg.toLowerCase().replace(/\.(apps|argoproj\.io)$/, "");
  if (/^(deploy|deployments?)$/.test(bare)) return "Deployment";
  if (/^(sts|statefulsets?)$/.test(bare)) return "StatefulSet";
  return /^(ro|rollouts?)$/.test(bare) ? "Rollout" : undefined;
}

function parseReference(arg: string): ObjectReference {
  const [, rawKind, name = arg] = /^(.*?)\/(.*)$/.exec(arg) ?? [];
  if (name === "") throw new Error(`"${arg}" has no name`);
  if (rawKind === undefined) return { name };
  const kind = parseKind(rawKind);
  if (kind) return { kind, name };
  const workloadKind = parseWorkloadKind(rawKind);
  if (workloadKind) return { workloadKind, name };
  const kinds = ["scaledobject", "scaledjob", "deployment", "statefulset", "rollout"];
  const hint = formatSuggestion(rawKind, kinds) || `: give a ${formatList(kinds, "or")}`;
  throw new Error(`unknown kind "${rawKind}"${hint}`);
}

/** kubectl's forms: `NAME...`, `KIND/NAME...` and `KIND NAME...`. */
export function parseReferences(args: string[]): ObjectReference[] {
  const [first = "", ...names] = args;
  const kind = names.length > 0 ? parseKind(first) : undefined;
  return kind ? names.map((name) => ({ kind, name })) : args.map(parseReference);
}
