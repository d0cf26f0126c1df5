import { expect, test } from "bun:test";
import { PassThrough } from "node:stream";
import { API } from "../api/paths.ts";
import { ApiError } from "./client.ts";
import { Informer } from "./informer.ts";
import { FakeClock } from "./testing/fakes.ts";

/** The server lists at version 5, in two pages, and has sent a bookmark at version 7. */
async function startInformer() {
  const clock = new FakeClock();
  const server = { lists: [], watches: [], listErrors: [], watchErrors: [], stream: undefined };
  const kube = {
    async get(_, { query }) {
      server.lists.push([query.resourceVersion, query.resourceVersionMatch, query.continue].filter(Boolean).join(" "));
      if (server.listErrors.length > 0) throw server.listErrors.shift();
      return { metadata: { resourceVersion: "5", continue: query.continue ? "" : "page-2" }, items: [] };
    },
    async open(_method, _path, { query }) {
      server.watches.push(query.resourceVersion);
      if (server.watchErrors.length > 0) throw server.watchErrors.shift();
      server.stream = new PassThrough();
      return server.stream;
    },
  };
  const informer = new Informer(kube, API.Job, { clock, signal: new AbortController().signal });
  const sendEvent = (type, object) => server.stream.write(`${JSON.stringify({ type, object })}\n`);
  await clock.advance();
  sendEvent("BOOKMARK", { metadata: { resourceVersion: "7" } });
  await clock.advance();
  return { clock, server, informer, send: sendEvent };
}

test("a watch lists at version 0, and resumes from its last version after a lost connection", async () => {
  const { clock, server, informer } = await startInformer();
  server.watchErrors.push(new Error("ECONNREFUSED"));
  server.stream.end();
  await clock.advance(400);
  expect([server.watches, informer.isWatchHealthy]).toEqual([["5", "7", "7"], false]);
  await clock.advance(500);
  expect([server.lists, informer.isWatchHealthy]).toEqual([["0", "page-2"], true]);
});

test("a watch waits for Retry-After", async () => {
  const { clock, server, send } = await startInformer();
  send("ERROR", { code: 429, details: { retryAfterSeconds: 20 } });
  await clock.advance(19_999);
  expect(server.watches).toEqual(["5"]);
  await clock.advance(1);
  expect(server.watches).toEqual(["5", "7"]);
});

test("an overloaded server gets at most 8 watch requests in a minute", async () => {
  const { clock, server, send } = await startInformer();
  server.watchErrors.push(...Array(100).fill(new ApiError(503, "unavailable")));
  send("ERROR", { code: 500 });
  await clock.advance(60_000);
  expect(server.watches.slice(1).length).toBeWithin(5, 9);
});

test("an expired version is listed again at no older version, or else consistently", async () => {
  const { clock, server, informer, send } = await startInformer();
  server.listErrors.push(new ApiError(504, "Too large resource version"));
  send("ERROR", { code: 410 });
  await clock.advance(2000);
  expect(server.lists.slice(2)).toEqual(["7 NotOlderThan", "", "page-2"]);
  expect(informer.isWatchHealthy).toBe(true);
});
