import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buildBasicAuthorization } from "../../engine/net/url.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";
import { createJsonClient, type JsonServer } from "./json-client.ts";
import { getJavaCommand } from "./maven.ts";

const ARTIFACTS = [
  "org.apache.solr:solr-core:9.10.1",
  ...["server", "servlet"].map((name) => `org.eclipse.jetty:jetty-${name}:10.0.26`),
];
const SCHEMA = `<schema name="jobs" version="1.7">
  <fieldType name="string" class="solr.StrField"/><field name="state" type="string"/>
</schema>`;
const CORE_CONFIG = `<config>
  <luceneMatchVersion>9.12</luceneMatchVersion><schemaFactory class="ClassicIndexSchemaFactory"/>
  <requestHandler name="/select" class="solr.SearchHandler"/>
</config>`;

/** Solr stores the SHA-256 of the SHA-256 of the salt and the password, and then the salt. */
function hashPassword(password: string): string {
  const digest = createHash("sha256").update(`salt${password}`).digest();
  return `${createHash("sha256").update(digest).digest("base64")} ${btoa("salt")}`;
}

/** One node with the core `jobs`, whose documents have a `state`. Its user is `scaler`, with `password`. */
export async function startSolr(password: string): Promise<JsonServer> {
  const [java, port, home] = [await getJavaCommand("solr", ARTIFACTS), await reservePort(), createScratchDir("solr")];
  const credentials = { scaler: hashPassword(password) };
  const files = {
    "solr.xml": '<solr><metrics enabled="false"/></solr>',
    "security.json": JSON.stringify({ authentication: { class: "solr.BasicAuthPlugin", credentials } }),
    "jobs/core.properties": "",
    "jobs/conf/schema.xml": SCHEMA,
    "jobs/conf/solrconfig.xml": CORE_CONFIG,
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), content);
  }
  const properties = [`-Dsolr.solr.home=${home}`, `-Dsolr.install.dir=${home}`, `-Dsolr.log.dir=${home}`];
  const source = new URL("java/StandaloneSolr.java", import.meta.url).pathname;
  const server = startProcess("solr", [...java, ...properties, source, LOOPBACK, String(port)], { cwd: home });
  const client = createJsonClient(port, { authorization: buildBasicAuthorization("scaler", password) });
  await server.waitForReady(() => client.send("GET", "/solr/jobs/select?q=*:*"), 600_000);
  return client;
}
