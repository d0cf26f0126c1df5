// Extracts the series selectors of a PromQL query.
import { parser, VectorSelector } from "@prometheus-io/lezer-promql";
import type { Selector } from "./data-loss.ts";

type SyntaxNode = ReturnType<typeof parser.parse>["topNode"];

/** Matches the name of a label that identifies a scrape target, with or without quotes. */
const TARGET_LABEL = /^["'`]?(job|instance)["'`]?$/;

function hasSyntaxError(node: SyntaxNode): boolean {
  const cursor = node.toTree().cursor();
  while (!cursor.type.isError) if (!cursor.next()) return false;
  return true;
}

function parseSelector(query: string, node: SyntaxNode): Selector {
  const getText = (child: SyntaxNode | null): string => (child ? query.slice(child.from, child.to) : "");
  const getMatchers = (type: string): SyntaxNode[] => node.getChild("LabelMatchers")?.getChildren(type) ?? [];
  const matchers = [...getMatchers("UnquotedLabelMatcher"), ...getMatchers("QuotedLabelMatcher")];
  return {
    metricName: getText(node.getChild("Identifier")),
    matchers: [...getMatchers("QuotedLabelName"), ...matchers].map(getText),
    targetMatchers: matchers.filter(({ firstChild }) => TARGET_LABEL.test(getText(firstChild))).map(getText),
  };
}

/** Returns each distinct selector. The parser recovers from other dialects' syntax; a malformed selector is omitted. */
export function parseSelectors(query: string): Selector[] {
  const selectors = new Map<string, Selector>();
  parser.parse(query).iterate({
    enter({ type, node, from, to }) {
      if (type.id !== VectorSelector || hasSyntaxError(node)) return;
      selectors.set(query.slice(from, to), parseSelector(query, node));
    },
  });
  return [...selectors.values()];
}
