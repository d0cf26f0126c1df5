import { expect, test } from "bun:test";
import { API, buildApiPath } from "../api/paths.ts";
import { Informer } from "./informer.ts";
import { SecretCache } from "./secret-cache.ts";
import { FakeClock, FakeKubeClient } from "./testing/fakes.ts";

function createFixture(api) {
  const [kube, clock] = [new FakeKubeClient(), new FakeClock()];
  const putObject = (name, labels?) =>
    kube.put(buildApiPath(api, "shop", name), { metadata: { namespace: "shop", name, labels } });
  return { kube, clock, put: putObject, scope: { clock, signal: new AbortController().signal } };
}

test("an informer indexes 20,000 objects under one key, and applies updates and deletions", async () => {
  const { kube, clock, put, scope } = createFixture(API.Job);
  for (let index = 0; index < 20_000; index++) put(`job-${index}`, { owner: "a" });
  const informer = new Informer(kube, API.Job, { ...scope, index: ({ metadata }) => [metadata.labels.owner] });
  await clock.advance();
  put("job-0", { owner: "b" });
  kube.remove(buildApiPath(API.Job, "shop", "job-1"));
  await clock.advance();
  expect([informer.byIndex("a").length, informer.byIndex("b").length]).toEqual([19_998, 1]);
});

test("an informer is unhealthy until a failed list is retried", async () => {
  const { kube, clock, put, scope } = createFixture(API.Job);
  put("job");
  kube.error = new Error("connection refused");
  const informer = new Informer(kube, API.Job, scope);
  await informer.firstAttempt;
  expect(informer.isWatchHealthy).toBe(false);
  kube.error = undefined;
  await clock.advance(200);
  expect([informer.isWatchHealthy, informer.get("shop", "job")?.kind]).toEqual([true, "Job"]);
});

test("a Secret event notifies only the readers of that Secret, until they unsubscribe", async () => {
  const { kube, clock, put, scope } = createFixture(API.Secret);
  const cache = new SecretCache(kube, scope);
  const notified = [];
  const [a, b] = ["a", "b"].map((name) => cache.createReader((key) => notified.push([name, key])));
  await Promise.all([a.getSecret("shop", "a"), b.getSecret("shop", "b")]);
  put("a");
  await clock.advance();
  a.unsubscribe();
  put("a");
  await clock.advance();
  expect(notified).toEqual([["a", "Secret/shop/a"]]);
});
