import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { buildPackageEnv, unpackDebianPackages } from "../harness/process/debian.ts";
import { isListening, LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";

/** Writes one Whisper file for each series, and serves graphite-web. */
const PROGRAM = `
import json, socketserver, sys, time, whisper
from wsgiref.simple_server import WSGIServer, make_server
now = time.time()
for name, values in json.loads(sys.argv[2]).items():
    path = f"whisper/{name}.wsp"
    whisper.create(path, [(60, 1440)])
    whisper.update_many(path, [(now - 60 * (len(values) - index), value) for index, value in enumerate(values)])
from graphite.wsgi import application
class Server(socketserver.ThreadingMixIn, WSGIServer):
    request_queue_size = 128
make_server("${LOOPBACK}", int(sys.argv[1]), application, Server).serve_forever()
`;

/** Returns the port of graphite-web. `series` has the values of each name, one for each minute before now. */
export async function startGraphite(series: Record<string, number[]>): Promise<number> {
  const root = await unpackDebianPackages(["graphite-web=1.1.*"]);
  const [directory, port] = [createScratchDir("graphite"), await reservePort()];
  mkdirSync(join(directory, "whisper"));
  const settings = {
    SECRET_KEY: "for-tests",
    TIME_ZONE: "UTC",
    STORAGE_DIR: directory,
    LOG_DIR: directory,
    WHISPER_DIR: join(directory, "whisper"),
    INDEX_FILE: join(directory, "index"),
    CARBONLINK_HOSTS: [],
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`);
  writeFileSync(join(directory, "test_settings.py"), lines.join(""));
  const env = {
    ...buildPackageEnv(root),
    PYTHONPATH: [directory, join(root, "usr/lib/python3/dist-packages")].join(delimiter),
    GRAPHITE_SETTINGS_MODULE: "test_settings",
  };
  const command = ["python3", "-c", PROGRAM, `${port}`, JSON.stringify(series)];
  const server = startProcess("graphite", command, { cwd: directory, env });
  await server.waitForReady(() => isListening(port));
  return port;
}
