// What ActiveMQ Classic and Artemis share: a queue's MBean, read with one Jolokia URL.
import { parseUrl } from "../../../net/url.ts";
import { TriggerError } from "../../../util/errors.ts";
import { withBasicAuth, withHeader } from "../../clients/http-auth.ts";
import type { HttpConnection } from "../../clients/http-session.ts";
import type { MetricSpec, Parameters, ValidationContext } from "../../definition.ts";
import { param } from "../../parameters/param.ts";

export interface JolokiaDialect {
  /** The parameter that replaces the default URL. */
  templateKey: string;
  defaultTemplate: string;
  /** Matches a placeholder, and captures its name. */
  placeholder: RegExp;
  /** The parameters that the default template needs. */
  nameKeys: readonly string[];
  /** Escapes a name as the broker does in an MBean's ObjectName. */
  escapeName(name: string): string;
  attributes: QueueAttributes;
}

/** The MBean's attribute for each figure. `size` includes `inFlight`. */
export type QueueAttributes = Record<"size" | "inFlight" | "arrived" | "completed" | "consumers", string>;

type QueueValues = Record<string, unknown>;

export const jolokiaParameters = {
  managementEndpoint: param.string("The host and port of the web console, which is read over plain HTTP."),
  brokerName: param.string("The broker's name."),
  corsHeader: param.string("The `Origin` header. Default: `http://` and the host of the request."),
};

/** In a Jolokia path, `!` escapes the next character. An existing escape is kept, because KEDA requires it. */
function encodePathValue(value: string): string {
  const escaped = value.replace(/!?\//g, "!/");
  return escaped.split("/").map(encodeURIComponent).join("/");
}

/** Returns undefined unless the result is an HTTP URL, and every placeholder has a value. */
export function buildQueueUrl(dialect: JolokiaDialect, values: QueueValues): URL | undefined {
  let isComplete = true;
  const template = String(values[dialect.templateKey] ?? dialect.defaultTemplate);
  const text = template.replace(dialect.placeholder, (_, name: string) => {
    const key = dialect.nameKeys.find((candidate) => candidate.toLowerCase() === name.toLowerCase()) ?? "";
    const value = String(values[key] ?? "");
    isComplete &&= value !== "" && !(key === "managementEndpoint" && value.includes("://"));
    return key === "managementEndpoint" ? value : encodePathValue(dialect.escapeName(value));
  });
  return isComplete ? parseUrl(text, ["http", "https"]) : undefined;
}

/** The value of `property` in the ObjectName of a configured template, unless it is a placeholder. */
export function getTemplateProperty(
  dialect: JolokiaDialect,
  values: QueueValues,
  property: string,
): string | undefined {
  const template = String(values[dialect.templateKey] ?? "");
  const value = new RegExp(`[:,]${property}=([^,/]+)`).exec(template)?.[1];
  return value && value.search(dialect.placeholder) < 0 ? value : undefined;
}

export function checkQueueUrl(
  dialect: JolokiaDialect,
  values: QueueValues,
  { report }: Pick<ValidationContext<Parameters>, "report">,
): void {
  const { templateKey, nameKeys } = dialect;
  if (buildQueueUrl(dialect, values)) return;
  if (values[templateKey]) {
    report("error", templateKey, `${templateKey} must be an HTTP URL, and each placeholder's parameter must be set`);
    return;
  }
  const missingKeys = nameKeys.filter((key) => !values[key]);
  for (const key of missingKeys) report("error", key, `${key} is required unless ${templateKey} is set`);
  const message = `managementEndpoint must be a host and port without a scheme: for https, set ${templateKey}`;
  if (missingKeys.length === 0) report("error", "managementEndpoint", message);
}

export function getQueueConnection(
  dialect: JolokiaDialect,
  values: QueueValues & { username: string; password: string; corsHeader?: string },
): HttpConnection {
  const url = buildQueueUrl(dialect, values);
  if (!url) throw new TriggerError("invalid-config", `${dialect.templateKey} is not an HTTP URL`);
  const origin = values.corsHeader ?? `http://${url.host}`;
  return { url, auth: [withBasicAuth(values.username, values.password), withHeader("origin", origin)] };
}

export function buildQueueMetric(prefix: string, queue = ""): Pick<MetricSpec, "name" | "description"> {
  const limits = { defaultPollIntervalMs: 2000, readsPerSecond: 25 };
  const metric = { name: `${prefix}-${queue}`, description: `queue ${queue}`, unit: "messages", isBacklog: true };
  return { ...metric, ...limits };
}
