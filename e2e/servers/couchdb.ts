import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildBasicAuthorization } from "../../engine/net/url.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { ensureCondaEnv } from "../harness/process/conda.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";
import { createJsonClient, type JsonServer } from "./json-client.ts";

/** Its administrators are `admin` and `scaler`, both with `password`. */
export async function startCouchDb(password: string): Promise<JsonServer> {
  const conda = await ensureCondaEnv("couchdb", ["couchdb=3.3.1"]);
  const [port, dir, root] = [await reservePort(), createScratchDir("couchdb"), join(conda.prefix, "lib/couchdb")];
  const settings = `[couchdb]\nsingle_node = true\ndatabase_dir = ${dir}\nview_index_dir = ${dir}
[chttpd]\nbind_address = ${LOOPBACK}\nport = ${port}\n[cluster]\nq = 1\nn = 1
[admins]\nadmin = ${password}\nscaler = ${password}\n`;
  writeFileSync(join(dir, "local.ini"), settings);
  // Without a node name, Erlang opens no distribution port and starts no epmd.
  writeFileSync(join(dir, "vm.args"), "-noinput\n+S 2\n+sbwt none\n+sbwtdcpu none\n+sbwtdio none\n");
  const env = {
    PATH: conda.path,
    HOME: dir,
    COUCHDB_ARGS_FILE: join(dir, "vm.args"),
    COUCHDB_INI_FILES: `${root}/etc/default.ini ${dir}/local.ini`,
  };
  const server = startProcess("couchdb", [join(root, "bin/couchdb")], { env });
  const client = createJsonClient(port, { authorization: buildBasicAuthorization("admin", password) });
  await server.waitForReady(() => client.send("GET", "/_users"));
  return client;
}
