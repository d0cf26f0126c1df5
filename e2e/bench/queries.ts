// From a step in a queried value to the right count, for the sources whose metric is not a plain backlog.
import { sleep } from "../harness/assertions/wait.ts";
import { buildSecretAuthentication } from "../harness/cluster/objects.ts";
import { startApi } from "../triggers/fixtures/api-server.ts";
import { type SystemUnderTest, startBenchEnvironment } from "./environment.ts";
import { computeMean, type Measurements } from "./measurements.ts";
import { BURST_VALUE, createPrometheusSource, createRabbitSource, type LoadSource, PER_REPLICA } from "./sources.ts";
import { createWorkloads, timeBursts } from "./workloads.ts";

const OBJECT_COUNT = 40;
const BURST_COUNT = 20;
const target = `${PER_REPLICA}`;

async function createMetricsApiSource(): Promise<LoadSource> {
  const values = new Map<string, number>();
  const { url } = await startApi((request, response) => {
    response.end(JSON.stringify({ size: values.get(request.url?.slice(1) ?? "") ?? 0 }));
  });
  return {
    prepare: async (name) => ({
      type: "metrics-api",
      metadata: { url: `${url}/${name}`, valueLocation: "size", targetValue: target },
    }),
    burst: async (name) => values.set(name, BURST_VALUE),
    [Symbol.asyncDispose]: async () => values.clear(),
  };
}

async function createSqlSource(): Promise<LoadSource> {
  const { getPostgresql, SQL_PASSWORD } = await import("../triggers/fixtures/servers.ts");
  const server = await getPostgresql();
  const table = `tasks_${crypto.randomUUID().slice(0, 8)}`;
  await server.runSql(`CREATE TABLE ${table} (queue text)`);
  const connection = `postgres://app:${encodeURIComponent(SQL_PASSWORD)}@127.0.0.1:${server.port}/postgres`;
  return {
    manifests: buildSecretAuthentication("database", { connection }),
    prepare: async (name) => ({
      type: "postgresql",
      metadata: { query: `SELECT count(*) FROM ${table} WHERE queue = '${name}'`, targetQueryValue: target },
      authenticationRef: { name: "database" },
    }),
    burst: (name) => server.runSql(`INSERT INTO ${table} SELECT '${name}' FROM generate_series(1, ${BURST_VALUE})`),
    [Symbol.asyncDispose]: async () => void (await server.runSql(`DROP TABLE ${table}`)),
  };
}

async function createFormulaSource(): Promise<LoadSource> {
  const source = await createRabbitSource();
  return { ...source, prepare: async (name) => ({ ...(await source.prepare(name)), name: "queue" }) };
}

const SOURCES: Record<string, { open(): Promise<LoadSource>; spec?: object }> = {
  Prometheus: { open: createPrometheusSource },
  "metrics-api": { open: createMetricsApiSource },
  PostgreSQL: { open: createSqlSource },
  "Formula over a queue": {
    open: createFormulaSource,
    spec: { advanced: { scalingModifiers: { formula: "min(queue, 1000)", target } } },
  },
};

export async function measureQueries(system: SystemUnderTest): Promise<Measurements> {
  await using env = await startBenchEnvironment(system);
  const rows = Object.entries(SOURCES).map(async ([label, { open, spec }]) => {
    await using source = await open();
    const workloads = await createWorkloads(env, source, { size: OBJECT_COUNT, spec });
    // One of KEDA's polling intervals, so that both systems are at rest.
    await sleep(30_000);
    const bursts = await timeBursts(workloads, source, BURST_COUNT);
    return [`${label}: to 30 replicas (s)`, computeMean(bursts.map(({ full }) => full))];
  });
  return Object.fromEntries(await Promise.all(rows));
}
