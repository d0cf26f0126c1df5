import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { parseDsn } from "./dsn.ts";

test.each([
  ["app@tcp(db)/", { user: "app", password: "", host: "db", port: 3306, database: "", tls: "off" }],
  ["app:pw@(db:3307)/shop?multiStatements=true", { host: "db", port: 3307, multiStatements: true }],
  ["app@/shop", { host: "127.0.0.1", port: 3306 }],
  ["app:pw@tcp([::1]:3307)/shop?tls=true", { host: "::1", port: 3307, database: "shop", tls: "verify" }],
  ["app:pw@tcp(db:1)/shop?loc=Europe%2FOslo&sql_mode=ANSI", { variables: ["sql_mode = ANSI"] }],
])("reads %s", (input, expected) => expect(parseDsn(input)).toMatchObject(expected));

test.each([
  ["app@unix(/run/mysqld.sock)/shop", "Unix socket"],
  ["app@db:3306/shop", "tcp(HOST:PORT)"],
  ["app@tcp(db)/shop?tls=custom", "skip-verify"],
])("rejects %s", (input, message) => expect(() => parseDsn(input)).toThrow(message));

test("a password needs no escapes", () => {
  const password = fc.string().filter((text) => !text.startsWith("//"));
  fc.assert(
    fc.property(password, (text) => parseDsn(`app:${text}@tcp(db)/shop`).password === text),
    { seed: 9 },
  );
});
