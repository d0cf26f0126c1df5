// Resolves a mongodb+srv:// name to servers and default options.
import dns from "node:dns/promises";
import { TriggerError } from "../../../util/errors.ts";
import { type MongoSettings, parseOptions } from "./connection-string.ts";

export type SrvResolver = Pick<typeof dns, "resolveSrv" | "resolveTxt">;

const TXT_OPTIONS = ["authsource", "replicaset", "loadbalanced"];

export async function resolveSrvSettings(settings: MongoSettings, resolver: SrvResolver = dns): Promise<MongoSettings> {
  const name = settings.seeds[0]?.host.toLowerCase() ?? "";
  const service = `_${settings.options.srvservicename ?? "mongodb"}._tcp.${name}`;
  const [records, texts] = await Promise.all([
    resolver.resolveSrv(service).catch(() => []),
    resolver.resolveTxt(name).catch(() => []),
  ]);
  // DNS is not authenticated, so a record must not direct the login to another domain.
  const labels = name.split(".");
  const domain = `.${labels.slice(labels.length > 2 ? 1 : 0).join(".")}`;
  const seeds = records
    .map(({ name: target, port }) => ({ host: target.toLowerCase().replace(/\.$/, ""), port }))
    .filter(({ host }) => host.endsWith(domain));
  if (seeds.length === 0) {
    const remediation = "use the full name; a Service is NAME.NAMESPACE.svc.cluster.local";
    throw new TriggerError("dns", `${name} has no SRV record for a server under ${domain}`, { remediation });
  }
  const defaults = Object.entries(parseOptions(texts[0]?.join("") ?? "")).filter(([key]) => TXT_OPTIONS.includes(key));
  return { ...settings, seeds, options: { ...Object.fromEntries(defaults), ...settings.options } };
}
