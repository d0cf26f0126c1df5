// Reads several nodes of one service, of which some may be down.
import { TriggerError } from "../../util/errors.ts";

export interface NodeResults<T> {
  results: T[];
  /** The first failure, if any node failed. */
  failure?: TriggerError;
}

/** Reads the nodes concurrently. Throws the first failure if every node fails. */
export async function readNodes<Node, T>(nodes: Node[], read: (node: Node) => Promise<T>): Promise<NodeResults<T>> {
  const outcomes = await Promise.allSettled(nodes.map(read));
  const results = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : []));
  const failure: unknown = outcomes.find((outcome) => outcome.status === "rejected")?.reason;
  if (failure === undefined) return { results };
  if (results.length === 0 || !(failure instanceof TriggerError)) throw failure;
  return { results, failure };
}

/** Removes the port from a peer address such as `10.0.0.7:41234`, `/10.0.0.7:41234` or `[fd00::7]:41234`. */
export function getPeerHost(address: string | undefined): string | undefined {
  return address?.replace(/:\d+$/, "").replace(/^.*\/|[[\]]/g, "");
}
