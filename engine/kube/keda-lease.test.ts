import { expect, test } from "bun:test";
import { computeLeaseExpiry } from "./keda-lease.ts";
import type { Lease } from "./leader-election.ts";

const NOW = 1_000_000_000;

function buildLease(renewedAt: number, leaseDurationSeconds = 15, holderIdentity = "keda"): Lease {
  const spec = { holderIdentity, leaseDurationSeconds, renewTime: new Date(renewedAt).toISOString() };
  return { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { name: "operator.keda.sh" }, spec };
}

test.each<[string, Lease, Lease | undefined, number | undefined]>([
  ["a new Lease counts from its renewTime", buildLease(NOW - 5000), undefined, NOW + 25_000],
  ["a future renewTime counts from now", buildLease(NOW + 3_600_000), undefined, NOW + 30_000],
  ["an observed renewal counts from now", buildLease(2000), buildLease(0), NOW + 30_000],
  ["the duration is capped at 300 s", buildLease(NOW, 86_400), undefined, NOW + 315_000],
  ["an update with the same renewTime is not a renewal", buildLease(0), buildLease(0), undefined],
  ["a release is not a renewal", buildLease(NOW, 1, ""), buildLease(0), undefined],
])("%s", (_, lease, previous, expected) => {
  expect(computeLeaseExpiry(lease, previous, NOW)).toBe(expected);
});
