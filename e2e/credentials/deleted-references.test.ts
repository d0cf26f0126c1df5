// A deleted reference is a failed read, also for a controller that starts after the deletion.
import { expect, test } from "bun:test";
import { waitUntil } from "../harness/assertions/wait.ts";
import {
  buildKedaObject,
  buildScaledObject,
  buildSecretAuthentication,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import { startKedaTs } from "../harness/keda-ts.ts";
import { startFakeServer } from "../servers/fakes/http-server.ts";
import * as services from "./services.ts";

const ANNOTATION = "keda-ts.dev/resolved-references";
const [cluster, source] = await Promise.all([services.getCluster(), startFakeServer(() => ({ body: { depth: 3 } }))]);

await cluster.installCrds();

test("a deleted Secret fails reads after a restart, until its reference is removed", async () => {
  const ns = await cluster.createNamespace("deleted");
  const metadata = { url: source.url, valueLocation: "depth", targetValue: "1", authMode: "basic" };
  const triggers = [{ type: "metrics-api", metadata, authenticationRef: { name: "auth" } }];
  const secretTargetRef = [
    { parameter: "username", name: "user", key: "username" },
    { parameter: "password", name: "password", key: "password" },
  ];
  await ns.apply(
    buildSecretAuthentication("user", { username: "app" }),
    buildSecretAuthentication("password", { password: "CANARY" }),
    buildKedaObject("TriggerAuthentication", "auth", { secretTargetRef }),
    buildWorkload("app"),
    buildScaledObject("app", { pollingInterval: 1, triggers }),
  );
  const getObject = () => ns.get("ScaledObject", "app");
  const getAnnotation = async () => (await getObject()).metadata.annotations?.[ANNOTATION];
  const getReady = async () => (await getObject()).status.conditions.find(({ type }) => type === "Ready");

  let controller = await startKedaTs({ kubeconfig: cluster.kubeconfig, args: ["--observe"] });
  try {
    await waitUntil(() => expect(source.requests.length).toBeGreaterThan(1));
    expect(await getAnnotation()).toBeUndefined();

    controller = await controller.restart({ args: [] });
    await waitUntil(async () => expect(await getAnnotation()).toBeString());
    const annotation = await getAnnotation();
    await controller.stop();
    await ns.delete("Secret", "password");
    const requestCount = source.requests.length;
    controller = await controller.restart();
    await waitUntil(async () => expect((await getReady()).message).toContain(`${ns.name}/password does not exist`));
    expect(source.requests.length).toBe(requestCount);
    expect(await getAnnotation()).toBe(annotation);

    await ns.apply(buildKedaObject("TriggerAuthentication", "auth", { secretTargetRef: secretTargetRef.slice(0, 1) }));
    await waitUntil(async () => expect((await getReady()).status).toBe("True"));
    await waitUntil(async () => expect(await getAnnotation()).not.toBe(annotation));
  } finally {
    await ns.delete("ScaledObject", "app");
    await controller.stop();
  }
});
