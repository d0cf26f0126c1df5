import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { unpackDebianPackages } from "../harness/process/debian.ts";
import { isListening, LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";

/** Its user is `scaler`, with `password`. */
export async function startClickHouse(password: string): Promise<{ nativePort: number; httpPort: number }> {
  const root = await unpackDebianPackages(["clickhouse-server=18.16.1*", "clickhouse-common"]);
  const dir = createScratchDir("clickhouse");
  const [nativePort, httpPort] = await Promise.all([reservePort(), reservePort()]);
  const login = (secret: string): string =>
    `<password>${secret}</password><networks><ip>${LOOPBACK}</ip></networks><profile>default</profile><quota>default</quota>`;
  const settings = `<yandex>
    <logger><level>warning</level><console>1</console></logger>
    <listen_host>${LOOPBACK}</listen_host><tcp_port>${nativePort}</tcp_port><http_port>${httpPort}</http_port>
    <path>${dir}/</path><mark_cache_size>1048576</mark_cache_size><keep_alive_timeout>600</keep_alive_timeout>
    <timezone>UTC</timezone><users_config>config.xml</users_config>
    <profiles><default/></profiles><quotas><default/></quotas>
    <users><default>${login(crypto.randomUUID())}</default><scaler>${login(password)}</scaler></users>
  </yandex>`;
  writeFileSync(join(dir, "config.xml"), settings);
  const libraries = [
    "usr/lib",
    "usr/lib/x86_64-linux-gnu",
    "usr/lib/x86_64-linux-gnu/clickhouse",
    "lib/x86_64-linux-gnu",
  ];
  const env = { LD_LIBRARY_PATH: libraries.map((path) => join(root, path)).join(":") };
  const command = [join(root, "usr/sbin/clickhouse-server"), `--config-file=${dir}/config.xml`];
  const server = startProcess("clickhouse", command, { env, cwd: dir });
  await server.waitForReady(async () => (await isListening(nativePort)) && isListening(httpPort));
  return { nativePort, httpPort };
}
