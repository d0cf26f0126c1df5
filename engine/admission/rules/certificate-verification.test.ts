import { expect, test } from "bun:test";
import { checkCertificateVerification } from "./certificate-verification.ts";

const fromSecret = (...names) => ({ secretTargetRef: names.map((parameter) => ({ parameter, name: "a", key: "b" })) });
const mutualTls = fromSecret("password", "tls", "cert", "key");
const identity = { podIdentity: { provider: "azure-workload" } };
const azureHost = { host: "shop.database.windows.net" };

test.each<[string, Record<string, string>, any, boolean]>([
  ["cassandra", {}, mutualTls, true],
  ["cassandra", { unsafeSsl: "false" }, mutualTls, false],
  ["cassandra", { unsafeSsl: "true" }, mutualTls, false],
  ["cassandra", {}, fromSecret("password"), false],
  ["mssql", { host: "10.0.0.4" }, identity, true],
  ["mssql", { host: "shop.privatelink.database.windows.net" }, identity, true],
  ["mssql", { ...azureHost, connectionStringFromEnv: "DSN" }, identity, true],
  ["mssql", azureHost, { ...identity, ...fromSecret("host") }, true],
  ["mssql", azureHost, identity, false],
  ["mssql", { host: "10.0.0.4" }, fromSecret("password"), false],
  ["mongodb", {}, mutualTls, false],
])("%s with %j and %j: warns is %p", (type, metadata, spec, expectsWarning) => {
  const findings = [];
  checkCertificateVerification({ type, metadata }, spec, (severity, _rule, _path, message) =>
    findings.push(`${severity}: ${message}`),
  );
  expect(findings).toEqual(expectsWarning ? [expect.stringMatching(/^warning: unlike KEDA.*set unsafeSsl/)] : []);
});
