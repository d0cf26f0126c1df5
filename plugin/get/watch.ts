// `get -w`. A pipe gets the header once, and then a row for each object that changes, as from kubectl.
import { serializeValue } from "../cli/output.ts";
import { getTerminal } from "../cli/terminal.ts";
import { removeDurations, watchValue } from "../cli/watch.ts";
import type { ListItem, Listing } from "./listing.ts";
import { formatListTable, formatProblems, type TableOptions } from "./render.ts";

export interface WatchOptions extends TableOptions {
  isProblems: boolean;
  format: "json" | "yaml" | undefined;
}

function getKey({ kind, namespace, name }: ListItem): string {
  return `${kind}/${namespace}/${name}`;
}

function getFingerprint(item: ListItem): string {
  return JSON.stringify({ ...item, reason: removeDurations(item.reason) });
}

function findChangedItems(items: ListItem[], previous: ListItem[] = []): ListItem[] {
  const [fingerprints, keys] = [new Set(previous.map(getFingerprint)), new Set(items.map(getKey))];
  const deleted = previous.filter((item) => !keys.has(getKey(item)));
  return [
    ...items.filter((item) => !fingerprints.has(getFingerprint(item))),
    ...deleted.map((item): ListItem => ({ ...item, state: "Unknown", reason: "deleted", problems: [] })),
  ];
}

export function watchListing(load: () => Promise<Listing>, options: WatchOptions): Promise<never> {
  const { isProblems, format } = options;
  const render = (listing: Listing): string[] =>
    isProblems
      ? formatProblems(listing, options, getTerminal())
      : formatListTable(listing.items, options, getTerminal());
  const selectItems = ({ items }: Listing): ListItem[] =>
    items.filter(({ problems }) => !isProblems || problems.length > 0);

  function renderChange(listing: Listing, previous: Listing | undefined): string[] {
    const changed = findChangedItems(selectItems(listing), previous && selectItems(previous));
    if (previous && changed.length === 0) return [];
    const separator = previous && format !== "json" ? ["---"] : [];
    if (format) return [...separator, serializeValue({ ...listing, items: selectItems(listing) }, format)];
    if (isProblems || !previous) return [...separator, ...render(listing)];
    // The unchanged items keep the columns aligned.
    const terminal = { ...getTerminal(), isInteractive: false };
    return formatListTable([...listing.items, ...changed], options, terminal).slice(-changed.length);
  }

  return watchValue({ load, renderChange, renderScreen: format ? undefined : render });
}
