// Reaches the management API for a trigger that reads over AMQP, which does not report unacknowledged messages.
import { ANNOTATIONS } from "../../../api/annotations.ts";
import { acquireHttp, type HttpClient } from "../../../net/http.ts";
import type { ClientHandle } from "../../../util/client-cache.ts";
import { TriggerError } from "../../../util/errors.ts";
import { ExpiringCache } from "../../../util/expiring-cache.ts";
import { runWithTimeout } from "../../../util/timing.ts";
import type { ScalerContext } from "../../definition.ts";
import type { InFlightUnavailable } from "../../in-flight.ts";
import { resolveManagementUrl } from "./address.ts";
import type { AmqpSettings } from "./amqp-connection.ts";
import { ManagementApi } from "./management-api.ts";
import type { RabbitValues } from "./parameters.ts";

const PROBE_TTL_MS = 60_000;
/** A filtered port must be detected before the read times out, because a timeout holds the replica count. */
const PROBE_TIMEOUT_FRACTION = 2 / 3;

const probeResults = new ExpiringCache<InFlightUnavailable | undefined>();

function describeProbeFailure(error: unknown): InFlightUnavailable {
  if (!(error instanceof TriggerError)) throw error;
  const remediation =
    error.code === "unauthenticated"
      ? "give the user the monitoring tag"
      : `enable the management plugin and allow access to it, or set the annotation ${ANNOTATIONS.rabbitmqManagementUrl}`;
  return {
    unavailable: `only the management API reports unacknowledged messages, and ${error.message}: ${remediation}`,
  };
}

export class AmqpManagement {
  #current: { url: string; client: ClientHandle<HttpClient>; api: ManagementApi } | undefined;

  constructor(
    private readonly values: RabbitValues,
    private readonly settings: AmqpSettings,
    private readonly context: ScalerContext,
  ) {}

  /** `configuredUrl` is the value of the annotation. Whether the API is usable is cached for PROBE_TTL_MS. */
  async connect(configuredUrl: string | undefined, signal: AbortSignal): Promise<ManagementApi | InFlightUnavailable> {
    const { values, context } = this;
    const { login, tls, vhost } = this.settings;
    if (login === "certificate") {
      return {
        unavailable:
          "only the management API reports unacknowledged messages, and it needs a password: set username and password",
      };
    }
    const url = resolveManagementUrl(values, configuredUrl);
    if ("unavailable" in url) return url;
    if (this.#current?.url !== url.href) {
      this.close();
      const client = acquireHttp(url, tls, context);
      const api = new ManagementApi(client.value, { ...values, ...login, host: url, vhostName: vhost }, context);
      this.#current = { url: url.href, client, api };
    }
    const { api, client } = this.#current;
    const timeoutMs = (values.timeout || context.timeoutMs) * PROBE_TIMEOUT_FRACTION;
    const throwTimeout = (): never => {
      throw new TriggerError("timeout", `${client.value.endpoint} did not respond`);
    };
    const { value: failure } = await probeResults.get([url, login, tls, context.allowLinkLocal], signal, async () => {
      const probe = runWithTimeout(timeoutMs, (probeSignal) => api.checkLogin(probeSignal), throwTimeout);
      const value = await probe.then(() => undefined, describeProbeFailure);
      const expiresAt = Date.now() + PROBE_TTL_MS;
      return { value, refreshAt: expiresAt, expiresAt };
    });
    return failure ?? api;
  }

  close(): void {
    this.#current?.client.release();
    this.#current = undefined;
  }
}
