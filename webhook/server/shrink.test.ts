import { expect, test } from "bun:test";
import { FakeClock } from "../../engine/kube/testing/fakes.ts";
import { scheduleShrinks } from "./shrink.ts";

test("shrinks once after each burst that raises the resident size, and never during it", async () => {
  const clock = new FakeClock();
  const usage = { cpuMs: 0, residentBytes: 0 };
  const shrunkAt = [];
  const shrink = () => shrunkAt.push(usage.residentBytes);
  scheduleShrinks({ getCpuMs: () => usage.cpuMs, getResidentBytes: () => usage.residentBytes, shrink }, clock);
  const intervals = [
    [100, 80],
    [6000, 120],
    [300, 125],
    [300, 105],
    [300, 126],
  ];
  for (const [cpuMs, residentBytes] of intervals) {
    Object.assign(usage, { cpuMs: usage.cpuMs + cpuMs, residentBytes });
    await clock.advance(10_000);
  }
  expect(shrunkAt).toEqual([80, 125]);
});
