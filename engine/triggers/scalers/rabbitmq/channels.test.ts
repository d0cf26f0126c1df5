import { expect, test } from "bun:test";
import { attributeMessages, indexChannels } from "./channels.ts";

const buildChannel = (name, count, peer = "10.0.0.1") => ({
  name,
  connection_details: { peer_host: peer },
  consumer_count: 1,
  messages_unacknowledged: count,
});

/** Channel "a" consumes from the queue. */
function attributeToChannels(totals, channels, active = true) {
  const subscription = { queue: { name: "jobs" }, channel_details: { name: "a" }, ack_required: true, active };
  const defaults = { queueNames: ["jobs"], unacknowledged: 0, ready: 0, isCurrent: true };
  return attributeMessages({ ...defaults, ...totals }, indexChannels(channels, [subscription]));
}

test.each([
  ["::FFFF:10.0.0.1", { address: "10.0.0.1" }],
  ["FD00::1", { address: "fd00::1" }],
  ["web-0.web.shop.svc", { name: "web-0.web.shop.svc" }],
])("peer_host %s is reported as %j", (peer, expected) => {
  expect(attributeToChannels({}, [buildChannel("a", 0, peer)]).consumers).toEqual([
    { id: "a", count: 0, progress: 0, ...expected },
  ]);
});

test("only a current total lowers a channel's count", () => {
  expect(attributeToChannels({}, [buildChannel("a", 2)]).count).toBe(0);
  expect(attributeToChannels({ isCurrent: false }, [buildChannel("a", 2)]).count).toBe(2);
});

test("a sampled ready message counts as delivered only if an active consumer is idle", () => {
  const totals = { ready: 5, isCurrent: false };
  expect(attributeToChannels(totals, [buildChannel("a", 0)]).count).toBe(1);
  expect(attributeToChannels(totals, [buildChannel("a", 0)], false).count).toBe(0);
});

test.each([1, 5])("another channel's %d messages do not hide a delivery to a consumer that appears idle", (held) => {
  const { count, consumers } = attributeToChannels({ unacknowledged: 1 }, [
    buildChannel("a", 0),
    buildChannel("other", held),
  ]);
  expect(count).toBeGreaterThan(consumers.reduce((sum, consumer) => sum + consumer.count, 0));
});
