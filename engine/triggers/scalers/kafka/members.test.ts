import { expect, test } from "bun:test";
import { parseClientHost } from "./members.ts";

test.each([
  ["/10.1.2.3", "10.1.2.3"],
  ["worker/10.1.2.3", "10.1.2.3"],
  ["/fd00:10:0:0:0:0:0:5", "fd00:10::5"],
])("the client host %s is the address %s", (clientHost, address) => {
  expect(parseClientHost(clientHost)).toBe(address);
});
