// Decides from /jsz whether a server's copy of a replicated stream or consumer may be stale. Pure.
import { z } from "zod";

/** A leader sends a heartbeat every second, and followers start an election after 4 s without one. */
const MAX_INACTIVE_NS = 3e9;

export const raftGroupSchema = z.object({
  leader: z.string().optional(),
  /** The other members. `active` is the nanoseconds since the last contact, or 0 if there was none. */
  replicas: z.array(z.object({ name: z.string(), current: z.boolean(), active: z.number() })).nullish(),
});

type RaftGroup = z.infer<typeof raftGroupSchema>;
type Asset = { config?: { num_replicas?: number } | null; cluster?: RaftGroup | null };

function isInContact({ leader, replicas }: RaftGroup, serverName: string | undefined): boolean {
  // A server that is starting has loaded its data from disk, but has not joined the group.
  if (!leader || !replicas?.length) return false;
  if (leader !== serverName) return !replicas.some(({ name, active }) => name === leader && active > MAX_INACTIVE_NS);
  const reachable = replicas.filter(({ current, active }) => (active > 0 ? active <= MAX_INACTIVE_NS : current));
  return reachable.length + 1 > (replicas.length + 1) / 2;
}

/** Returns why the consumer's counts on the server `serverName` may be stale, or undefined if they are current. */
export function describeStaleness(
  stream: Asset,
  consumer: Pick<Asset, "cluster">,
  serverName?: string,
): string | undefined {
  const streamReplicaCount = stream.config?.num_replicas ?? 1;
  if (consumer.cluster?.replicas?.length && !isInContact(consumer.cluster, serverName)) {
    return "has no contact with a quorum of the consumer's replicas";
  }
  if (streamReplicaCount > 1 && !isInContact(stream.cluster ?? {}, serverName)) {
    return "has no contact with the stream's leader or a quorum of its replicas";
  }
  return undefined;
}
