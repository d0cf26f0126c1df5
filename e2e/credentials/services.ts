// The servers of this suite, each started once. The SDKs' settings go into this process, and so reach its children.

import { memoizeStart } from "../harness/assertions/wait.ts";
import { type LocalCluster, startCluster } from "../harness/cluster/cluster.ts";
import { type Azurite, createEntraToken, startAzurite } from "../servers/azurite.ts";
import { type ElasticMq, startElasticMq } from "../servers/elasticmq.ts";
import { type FakeSts, startSts } from "../servers/fakes/aws-sts.ts";
import { type FakeDatadog, startDatadog } from "../servers/fakes/datadog.ts";
import { type FakeGoogle, startGoogle } from "../servers/fakes/google.ts";
import { startTokenServer, type TokenServer } from "../servers/fakes/token-server.ts";
import { startVault, type Vault } from "../servers/vault.ts";

function createSharedServer<T>(start: () => Promise<T>, env?: (server: T) => Record<string, string>): () => Promise<T> {
  return memoizeStart(async () => {
    const server = await start();
    Object.assign(process.env, env?.(server));
    return server;
  });
}

export const getSts: () => Promise<FakeSts> = createSharedServer(startSts, ({ env }) => env);
export const getElasticMq: () => Promise<ElasticMq> = createSharedServer(() => getSts().then(startElasticMq));
export const getAzurite: () => Promise<Azurite> = createSharedServer(() => startAzurite());
export const getGoogle: () => Promise<FakeGoogle> = createSharedServer(startGoogle, ({ env }) => env);
export const getDatadog: () => Promise<FakeDatadog> = createSharedServer(startDatadog);
export const getVault: () => Promise<Vault> = createSharedServer(startVault, ({ caFile }) => ({
  VAULT_CACERT: caFile,
}));
export const getEntra: () => Promise<TokenServer> = createSharedServer(
  () => startTokenServer({ token: (form) => createEntraToken(form.get("scope") ?? "") }),
  ({ azureEnv }) => azureEnv,
);
/** With no controller manager or node: these tests look only at spec.replicas. */
export const getCluster: () => Promise<LocalCluster> = memoizeStart(() => startCluster({ controllerManager: false }));
