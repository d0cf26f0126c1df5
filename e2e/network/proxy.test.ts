import { describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createCa } from "../harness/pki.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProxy, startTlsProxy } from "../harness/proxy.ts";
import { startSts } from "../servers/fakes/aws-sts.ts";
import { startExternalScaler } from "../servers/fakes/external-scaler.ts";
import { startFakeServer } from "../servers/fakes/http-server.ts";
import { PROXY_LOGIN, startHttpProxy, startSocksProxy } from "./forward-proxy.ts";
import { buildHttpTrigger, RUNTIMES, runClient } from "./run-client.ts";

const ca = await createCa();
const certificate = await ca.issueServer(["source.test", "scaler.test", "sts.test", LOOPBACK]);
const body = {
  value: 3,
  access_token: "token",
  expires_in: 3600,
  data: { password: "secret" },
  auth: { client_token: "token", lease_duration: 60 },
};
const plain = await startFakeServer(() => ({ body, headers: { "metadata-flavor": "Google" } }));
const secure = await startFakeServer(() => ({ body }), certificate);
const [scaler, sts] = [await startExternalScaler(), await startSts()];
scaler.scripts.set("app", { active: true, metrics: { jobs: { target: 1, values: [3] } } });
const routes = {
  "source.test:80": plain.port,
  "token.test:80": plain.port,
  "vault.test:8200": plain.port,
  "source.test:443": secure.port,
  "other-name.test:443": secure.port,
  "scaler.test:9090": scaler.port,
  "scaler.test:443": await startTlsProxy(scaler.port, { ...certificate, ALPNProtocols: ["h2"] }),
  "sts.test:443": await startTlsProxy(sts.port, certificate),
};
const caDirectories = [createScratchDir("ca")];
writeFileSync(join(caDirectories[0], "ca.crt"), ca.cert);

const buildGrpcTrigger = (scalerAddress, auth?) => ({ type: "external", metadata: { scalerAddress }, auth });
const sources = {
  http: buildHttpTrigger("http://source.test/"),
  https: buildHttpTrigger("https://source.test/"),
  grpc: buildGrpcTrigger("scaler.test:9090"),
};
const mapSources = (expected) => ({ http: expected, https: expected, grpc: expected });
const buildProxyEnv = (url) => ({ HTTP_PROXY: url, HTTPS_PROXY: url });

describe.each(RUNTIMES)("on %s", (runtime) => {
  test.each(["http", "https", "socks5"])("sources and credential services use a proxy of scheme %s", async (scheme) => {
    const proxy = await (scheme === "socks5"
      ? startSocksProxy(routes)
      : startHttpProxy(routes, scheme === "https" ? certificate : undefined));
    const url = `${scheme}://${PROXY_LOGIN}@${proxy.address}`;
    const hashiCorpVault = {
      address: "http://vault.test:8200",
      authentication: "token",
      credential: { token: "token" },
      secrets: [{ parameter: "password", path: "kv/app", key: "password" }],
    };
    const oauth = { oauthTokenURI: "http://token.test/", clientID: "id", clientSecret: "secret" };
    const operations = {
      ...sources,
      grpcTls: buildGrpcTrigger("scaler.test:443", { caCert: ca.cert }),
      oauth: buildHttpTrigger(plain.url, oauth, { authMode: "oauth" }),
      vault: { kind: "TriggerAuthentication", spec: { hashiCorpVault } },
      exempt: buildHttpTrigger(`http://direct.test:${plain.port}/`),
      wrongName: buildHttpTrigger("https://other-name.test/"),
      denied: buildHttpTrigger("https://denied.test/"),
      deniedGrpc: buildGrpcTrigger("denied.test:443"),
      aws: { cloud: "aws" },
    };
    const env = {
      ...sts.env,
      AWS_ENDPOINT_URL_STS: "https://sts.test",
      http_proxy: url,
      HTTPS_PROXY: url,
      no_proxy: "direct.test",
    };
    const denial = expect.stringContaining(`the proxy ${scheme}://${proxy.address} did not connect to denied.test:443`);
    expect(await runClient(runtime, { operations, caDirectories, hosts: { "direct.test": [LOOPBACK] } }, env)).toEqual({
      ...mapSources(3),
      grpcTls: 3,
      oauth: 3,
      vault: { value: "secret" },
      exempt: 3,
      wrongName: expect.stringContaining("has a certificate for another name"),
      denied: denial,
      deniedGrpc: denial,
      aws: "controller",
    });

    expect(new Set(proxy.targets)).toEqual(new Set([...Object.keys(routes), "denied.test:443"]));
    expect([...plain.requests, ...secure.requests].filter(({ headers }) => headers["proxy-authorization"])).toEqual([]);
  });

  test("a proxy failure names the proxy, and not its credentials", async () => {
    const { address } = await startHttpProxy(routes);
    const closedAddress = `${LOOPBACK}:${await reservePort()}`;
    for (const [url, message] of [
      [`http://egress:CANARY@${address}`, `the proxy http://${address} requires valid credentials`],
      [`${PROXY_LOGIN}@${closedAddress}`, `the proxy http://${closedAddress} refused the connection`],
      [`http://egress:CANARY#@${address}`, "_PROXY is not an http://"],
    ]) {
      const results = await runClient(runtime, { operations: sources }, buildProxyEnv(url));
      expect(results).toEqual(mapSources(expect.stringContaining(message)));
      expect(JSON.stringify(results)).not.toContain("CANARY");
    }
  });

  test("a proxy that never responds is a timeout", async () => {
    const proxy = await startProxy(plain.port);
    proxy.hang();
    const operations = Object.fromEntries(
      Object.entries(sources).map(([name, source]) => [name, { ...source, timeoutMs: 1000 }]),
    );
    const results = await runClient(runtime, { operations }, buildProxyEnv(`${LOOPBACK}:${proxy.port}`));
    expect(results).toEqual(mapSources(expect.stringMatching(/within 1s|after 1s/)));
  });

  test("Google's token exchange uses the proxy, and its metadata requests do not", async () => {
    const proxy = await startHttpProxy(routes);
    const directory = createScratchDir("google");
    const [tokenFile, credentialFile] = [join(directory, "token"), join(directory, "credentials.json")];
    writeFileSync(tokenFile, "subject");
    const federation = {
      type: "external_account",
      audience: "pool",
      subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
      token_url: "https://source.test/token",
      credential_source: { file: tokenFile },
    };
    writeFileSync(credentialFile, JSON.stringify(federation));
    const env = {
      ...buildProxyEnv(`http://${PROXY_LOGIN}@${proxy.address}`),
      HOME: directory,
      CLOUDSDK_CONFIG: directory,
      CLOUDSDK_CORE_PROJECT: "shop",
      GOOGLE_CLOUD_PROJECT: "shop",
      GCE_METADATA_HOST: `${LOOPBACK}:${plain.port}`,
      GCE_METADATA_IP: `${LOOPBACK}:${plain.port}`,
      METADATA_SERVER_DETECTION: "assume-present",
    };
    const input = { operations: { token: { cloud: "gcp" } }, caDirectories };
    for (const GOOGLE_APPLICATION_CREDENTIALS of [undefined, credentialFile])
      expect(await runClient(runtime, input, { ...env, GOOGLE_APPLICATION_CREDENTIALS })).toEqual({ token: "token" });
    expect(proxy.targets).toEqual(["source.test:443"]);
  });
});
