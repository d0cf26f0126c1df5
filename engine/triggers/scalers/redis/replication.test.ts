import { expect, test } from "bun:test";
import { describeStaleness } from "./replication.ts";

const buildInfo = (seconds) => `role:slave\r\nmaster_link_status:up\r\nmaster_last_io_seconds_ago:${seconds}\r\n`;

test("a replica whose link is up is stale after it misses a ping from its master", () => {
  expect(describeStaleness(buildInfo(10))).toBeUndefined();
  expect(describeStaleness(buildInfo(16))).toContain("16s");
});

test("a master is never stale", () => {
  expect(describeStaleness("# Replication\r\nrole:master\r\nconnected_slaves:0\r\n")).toBeUndefined();
});
