import { expect, test } from "bun:test";
import { getNodes } from "./scaler.ts";

const getHosts = (varz) =>
  getNodes(new URL("http://nats.mq:8222"), { server_name: "nats-0", ...varz }).map(({ host }) => host);

test("advertised nodes are queried at the monitoring port", () => {
  expect(getHosts({ connect_urls: ["10.0.0.1:4222", "[fd00::2]:4222", "a/b"] })).toEqual([
    "10.0.0.1:8222",
    "[fd00::2]:8222",
  ]);
});

test("otherwise each route names a pod of the headless Service", () => {
  const urls = ["nats-0.nats.mq.svc:6222", "nats-1.nats:6222"];
  expect(getHosts({ cluster: { urls } })).toEqual(["nats-0.nats.mq:8222", "nats-1.nats.mq:8222"]);
});
