import { formatSuggestion } from "../../engine/util/closest-match.ts";
import type { ListItem } from "./listing.ts";

const SORT_FIELDS: Record<string, keyof ListItem> = {
  name: "name",
  namespace: "namespace",
  replicas: "currentReplicas",
  desired: "desiredReplicas",
  ready: "readyReplicas",
  metric: "metric",
  state: "state",
  reason: "reason",
};

/** Takes a column or a JSON field, also as a JSONPath. Ascending as in kubectl, with unknown values first. */
export function parseSortBy(text: string): (a: ListItem, b: ListItem) => number {
  const key = text.replace(/^\{?\.?(metadata\.)?|\}$/g, "").toLowerCase();
  const [, field] = Object.entries(SORT_FIELDS).find((names) => names.some((name) => name.toLowerCase() === key)) ?? [];
  if (!field) {
    const columns = Object.keys(SORT_FIELDS);
    throw new Error(`--sort-by takes ${columns.join(", ")}, not "${text}"${formatSuggestion(key, columns)}`);
  }
  return ({ [field]: a }, { [field]: b }) => {
    const [left, right] = [a ?? Number.NEGATIVE_INFINITY, b ?? Number.NEGATIVE_INFINITY];
    return Number(left > right) - Number(left < right);
  };
}
