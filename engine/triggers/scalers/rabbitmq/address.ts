import { unescape as percentDecode } from "node:querystring";
import { ANNOTATIONS } from "../../../api/annotations.ts";
import type { TlsValues } from "../../../net/tls.ts";
import { pickTlsValues } from "../../../net/tls.ts";
import { getCredentials, parseBaseUrl } from "../../../net/url.ts";
import { TriggerError } from "../../../util/errors.ts";
import type { InFlightUnavailable } from "../../in-flight.ts";
import type { RabbitValues } from "./parameters.ts";

type RabbitAddress = Pick<RabbitValues, "host" | "vhostName">;

export function getAmqpVhost({ host, vhostName }: RabbitAddress): string {
  return vhostName ?? (percentDecode(host.pathname.slice(1)) || "/");
}

/** The last segment of the path is the vhost, and what comes before it is the API's prefix. */
export function getManagementAddress({ host, vhostName }: RabbitAddress): { vhost: string; apiUrl: string } {
  const segments = host.pathname.split("/");
  const pathVhost = percentDecode(segments.pop() ?? "") || "/";
  return { vhost: vhostName ?? pathVhost, apiUrl: [host.origin, ...segments.filter(Boolean), "api"].join("/") };
}

/** The management API for the AMQP URL `host`. `configuredUrl` is the value of the annotation. */
export function resolveManagementUrl(
  { host, username, password }: Pick<RabbitValues, "host" | "username" | "password">,
  configuredUrl: string | undefined,
): URL | InFlightUnavailable {
  const annotation = `the annotation ${ANNOTATIONS.rabbitmqManagementUrl}`;
  const usesTls = host.protocol === "amqps:";
  if (configuredUrl === undefined) {
    const [amqpPort, scheme, managementPort] = usesTls ? ["5671", "https", 15671] : ["5672", "http", 15672];
    if ((host.port || amqpPort) === amqpPort) return new URL(`${scheme}://${host.hostname}:${managementPort}/`);
    return {
      unavailable: `only the management API reports unacknowledged messages, and host has a non-standard port: set ${annotation}`,
    };
  }
  const url = parseBaseUrl(configuredUrl);
  if (!url) return { unavailable: `${annotation} must be an http or https URL without credentials, query or fragment` };
  // The annotation's author may be unable to read the Secret that holds host, so its login must not be redirected.
  if (host.password && !(username && password) && url.hostname !== host.hostname) {
    return {
      unavailable: `the login in host is not sent to the host name in ${annotation}: set username and password`,
    };
  }
  if (!usesTls || url.protocol === "https:") return url;
  return { unavailable: `host uses TLS, so its login is not sent without TLS: set ${annotation} to an https URL` };
}

export function getLogin({ host, username, password }: RabbitValues): ReturnType<typeof getCredentials> {
  return username && password ? { username, password } : getCredentials(host);
}

export function getTls(values: RabbitValues): TlsValues {
  return values.tls === "enable" ? pickTlsValues(values) : { ca: values.ca, unsafeSsl: values.unsafeSsl };
}

export function createQueueNotFoundError(queue: string, vhost: string): TriggerError {
  return new TriggerError("not-found", `no such queue: ${queue} in vhost ${vhost}`, {
    remediation: "check queueName and the vhost; if the workload declares the queue itself, start it once",
  });
}
