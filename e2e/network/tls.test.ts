import { describe, expect, test } from "bun:test";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createCa } from "../harness/pki.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { startFakeServer } from "../servers/fakes/http-server.ts";
import { buildHttpTrigger, RUNTIMES, runClient } from "./run-client.ts";

const startSource = async (tls) => (await startFakeServer(() => ({ body: { value: 3 } }), tls)).url;
const [root, systemCa, mountedCa] = [await createCa("root"), await createCa("system"), await createCa("mounted")];
const [intermediate, sibling] = [await root.issueIntermediate("issuing"), await root.issueIntermediate("sibling")];
const leaf = await intermediate.issueServer();
const chainUrl = await startSource({ ...leaf, cert: leaf.cert + intermediate.cert });
const [systemUrl, mountedUrl] = [
  await startSource(await systemCa.issueServer()),
  await startSource(await mountedCa.issueServer()),
];
const tls12Url = await startSource({ ...(await mountedCa.issueServer()), maxVersion: "TLSv1.2" });

// The layout of a mounted Secret.
const caDirectory = createScratchDir("ca");
mkdirSync(join(caDirectory, "..2027"));
writeFileSync(join(caDirectory, "..2027", "ca.crt"), mountedCa.cert);
writeFileSync(join(caDirectory, "README"), "not a certificate");
symlinkSync("..2027", join(caDirectory, "..data"));
symlinkSync("..data/ca.crt", join(caDirectory, "ca.crt"));
const caDirectories = [join(caDirectory, "absent"), caDirectory];

const UNTRUSTED = expect.stringContaining("unknown authority");
const buildTrigger = (url, { cert }) => buildHttpTrigger(url, { ca: cert });

describe.each(RUNTIMES)("on %s", (runtime) => {
  test("the system store, CA directories and any certificate of the chain are trusted", async () => {
    const operations = {
      system: buildHttpTrigger(systemUrl),
      mounted: buildHttpTrigger(mountedUrl),
      mountedWithOtherCa: buildTrigger(mountedUrl, root),
      root: buildTrigger(chainUrl, root),
      intermediate: buildTrigger(chainUrl, intermediate),
      leaf: buildTrigger(chainUrl, leaf),
      sibling: buildTrigger(chainUrl, sibling),
      otherLeaf: buildTrigger(chainUrl, await intermediate.issueServer()),
      none: buildHttpTrigger(chainUrl),
      tls12: buildHttpTrigger(tls12Url),
    };
    expect(await runClient(runtime, { operations, caDirectories }, { SSL_CERT_FILE: systemCa.certFile })).toEqual({
      ...Object.fromEntries(Object.keys(operations).map((name) => [name, 3])),
      // Deno accepts only an issuer as a trust anchor.
      leaf: runtime === "deno" ? UNTRUSTED : 3,
      sibling: UNTRUSTED,
      otherLeaf: UNTRUSTED,
      none: UNTRUSTED,
    });
  });

  test("KEDA_HTTP_MIN_TLS_VERSION rejects an older server", async () => {
    const operations = { tls12: buildHttpTrigger(tls12Url), tls13: buildHttpTrigger(mountedUrl) };
    expect(await runClient(runtime, { operations, caDirectories }, { KEDA_HTTP_MIN_TLS_VERSION: "TLS13" })).toEqual({
      tls12: expect.stringContaining("supports no allowed TLS version"),
      tls13: 3,
    });
  });
});
