import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { parseConnection } from "./connection-string.ts";

test.each([
  "postgres://app:p%40ss@db:6432,[::1]/shop?sslmode=require&search_path=jobs&pool_max_conns=3",
  "postgresql://app:p@ss@db:6432,[::1]:5432/shop?sslmode=require&search_path=jobs",
  "postgresql:///shop?host=db,::1&port=6432,5432&user=app&password=p%40ss&sslmode=require&search_path=jobs",
  "host=db,::1 port = 6432,5432\r\nuser=app password='p@ss' dbname=shop sslmode=require search_path=jobs",
])("reads %j", (input) => {
  const { startup, ...settings } = parseConnection(input);
  const servers = [
    { host: "db", port: 6432 },
    { host: "::1", port: 5432 },
  ];
  expect(settings).toMatchObject({ servers, password: "p@ss", sslmode: "require" });
  expect(startup).toEqual({ application_name: "keda-ts", user: "app", database: "shop", search_path: "jobs" });
});

test.each([
  ["host=/run/postgresql user=a", "Unix socket"],
  ["postgres://a@%2Frun%2Fpostgresql/shop", "Unix socket"],
  ["postgres://a@db/shop?host=/run", "Unix socket"],
  ["user=a", "TCP host"],
  ["host=db", "must name a user"],
  ["host=db user=a sslmode=yes", "sslmode"],
  ...["sslkey", "sslcert", "sslrootcert", "passfile", "service"].map((name) => [
    `postgres://a@db?${name}=/etc/x`,
    name,
  ]),
])("rejects %j", (input, message) => expect(() => parseConnection(input)).toThrow(message));

test("a password with a raw slash is refused, so that none of it is taken for a host", () => {
  expect(() => parseConnection("postgres://app:12/34@db/shop")).toThrow();
});

test("any password survives either syntax", () => {
  const isRoundTripSafe = (password) =>
    [
      `host=db user=a password='${password.replace(/['\\]/g, "\\$&")}'`,
      `postgres://a:${encodeURIComponent(password)}@db`,
    ].every((input) => parseConnection(input).password === password);
  fc.assert(fc.property(fc.string(), isRoundTripSafe), { seed: 9 });
});
