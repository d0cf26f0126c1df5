// Label selectors, matched here because a shard must still see the other shards' objects to catch conflicts.
export type LabelSelector = (labels: Record<string, string> | undefined) => boolean;

export interface Requirement {
  key: string;
  /** Undefined for a test of whether the label exists. */
  values?: string[];
  isNegated: boolean;
}

const REQUIREMENT = /^(!?)\s*([\w./-]+)(?:\s*(==?|!=)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w.,\s-]*)\))?$/;

function parseRequirement(text: string): Requirement {
  const [, not, key, operator, value, membership, list] = REQUIREMENT.exec(text.trim()) ?? [];
  if (key === undefined || (not && (operator || membership))) {
    throw new Error(`"${text.trim()}" is not a label selector such as team=shop, tier!=batch or team in (a,b)`);
  }
  const values = operator ? [value ?? ""] : list?.split(",").map((item) => item.trim());
  return { key, values, isNegated: Boolean(not) || operator === "!=" || membership === "notin" };
}

/** Throws if `text` is not a label selector. */
export function parseRequirements(text = ""): Requirement[] {
  return text.trim() === "" ? [] : text.split(/,(?![^(]*\))/).map(parseRequirement);
}

/** Whether the API server can evaluate `text`. It also supports `<` and `>`, which `parseSelector` rejects. */
export function isLabelSelector(text: string): boolean {
  try {
    return parseRequirements(text.replace(/(?<![!=])[<>](?!=)/g, "=")).length > 0;
  } catch {
    return false;
  }
}

export function parseSelector(text = ""): LabelSelector {
  const requirements = parseRequirements(text);
  return (labels = {}) =>
    requirements.every(
      ({ key, values, isNegated }) =>
        (Object.hasOwn(labels, key) && (values?.includes(labels[key] ?? "") ?? true)) !== isNegated,
    );
}
