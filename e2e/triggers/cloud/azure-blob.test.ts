import { expect, test } from "bun:test";
import { readResult } from "../../harness/assertions/trigger-reader.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { getBlobStorage } from "../fixtures/cloud-servers.ts";

const storage = await getBlobStorage();
for (const name of ["a.csv", "b & c.json", "new files/d.csv", "new files/2025/e.csv", "new filesystem.csv"])
  await storage.putBlob("uploads", name);

const readCount = (overrides, connection = storage.connection) =>
  readResult(
    { type: "azure-blob", metadata: { blobContainerName: "uploads", ...overrides }, auth: { connection } },
    { timeoutMs: 120_000 },
  );
const buildSignedConnection = (url) => `BlobEndpoint=${url};SharedAccessSignature=${storage.signature}`;

test.concurrent.each([
  [{}, 3],
  [{ recursive: "true" }, 5],
  [{ blobPrefix: "new files" }, 1],
  [{ blobPrefix: "new files", recursive: "true" }, 3],
  [{ blobPrefix: "absent" }, 0],
  [{ globPattern: "/**.csv" }, 4],
  [{ globPattern: "*.csv", blobPrefix: "new files" }, 2],
  [{ globPattern: "b & ?.{json,xml}" }, 1],
])("%j counts %d blobs", async (overrides, value) => {
  expect(await readCount(overrides)).toMatchObject({ value });
});

test.concurrent("reads with a shared access signature, and reports a missing container", async () => {
  expect(await readCount({}, buildSignedConnection(storage.url))).toMatchObject({ value: 3 });
  expect(await readCount({ blobContainerName: "absent" })).toMatchObject({ code: "not-found" });
});

test.concurrent("follows the markers, and reports a lower bound beyond the page limit", async () => {
  const { url } = await startFakeServer(({ url: { pathname, searchParams } }) => {
    const index = Number(searchParams.get("marker")) + 1;
    const marker = pathname === "/endless" || index < 3 ? index : "";
    const blobs = index === 1 ? "" : "<Blob><Name>7</Name><Properties/></Blob>";
    return {
      body: `<EnumerationResults><Blobs>${blobs}</Blobs><NextMarker>${marker}</NextMarker></EnumerationResults>`,
    };
  });
  const complete = await readCount({}, buildSignedConnection(url));
  expect([complete.value, complete.incomplete]).toEqual([2, undefined]);
  const truncated = await readCount({ blobContainerName: "endless" }, buildSignedConnection(url));
  expect(truncated).toMatchObject({ value: 39, incomplete: expect.any(String) });
});
