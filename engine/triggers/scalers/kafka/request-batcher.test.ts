import { expect, test } from "bun:test";
import { RequestBatcher } from "./request-batcher.ts";

test("calls during a request form the next batch, which a failure of that request does not affect", async () => {
  const [firstSent, firstResponse] = [Promise.withResolvers(), Promise.withResolvers()];
  const batches = [];
  const batcher = new RequestBatcher(async (items) => {
    firstSent.resolve();
    return batches.push(items) === 1 ? firstResponse.promise : items.join("");
  });
  const early = Promise.allSettled([batcher.request(["a"]), batcher.request(["b"])]);
  await firstSent.promise;
  const late = Promise.all([batcher.request(["c"]), batcher.request(["d", "e"])]);
  firstResponse.reject(new Error("closed"));
  expect((await early).map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  expect(await late).toEqual(["cde", "cde"]);
  expect(batches).toEqual([
    ["a", "b"],
    ["c", "d", "e"],
  ]);
});
