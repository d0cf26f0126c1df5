import { expect, test } from "bun:test";
import { describeStaleness } from "./replication.ts";

const buildGroup = (leader, ...silenceSeconds) => ({
  leader,
  replicas: silenceSeconds.map((seconds, index) => ({ name: `peer-${index}`, current: false, active: seconds * 1e9 })),
});

test.each([
  ["an unreplicated stream", 1, { leader: "self" }, { leader: "self" }, false],
  ["one follower down", 3, buildGroup("self", 1, 60), buildGroup("self", 1, 60), false],
  ["a consumer leader that follows the stream", 3, buildGroup("peer-0", 1, 60), buildGroup("self", 1, 1), false],
  ["an unreplicated consumer of a replicated stream", 3, buildGroup("peer-0", 1, 0), { leader: "self" }, false],
  ["a server that is starting", 3, { leader: "self" }, undefined, true],
  ["an isolated consumer leader", 3, buildGroup("peer-0", 1, 1), buildGroup("self", 5, 0), true],
  ["an isolated stream follower", 3, buildGroup("peer-0", 5, 5), { leader: "self" }, true],
  ["a stream with no leader", 3, buildGroup(undefined, 1, 1), buildGroup("self", 1, 1), true],
])("staleness with %s", (_, replicaCount, streamGroup, consumerGroup, expected) => {
  const stream = { config: { num_replicas: replicaCount }, cluster: streamGroup };
  expect(describeStaleness(stream, { cluster: consumerGroup }, "self") !== undefined).toBe(expected);
});
