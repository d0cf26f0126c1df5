// Finds Cloud Eye's endpoint in the IAM catalog, and queries one metric.
import { z } from "zod";
import { buildRequestUrl } from "../../../net/http.ts";
import { parseUrl } from "../../../net/url.ts";
import { TriggerError } from "../../../util/errors.ts";
import type { HttpService, ServiceReader } from "../../clients/http-service.ts";
import { createNoDataError } from "../../clients/query-results.ts";
import { buildIdentityUrl } from "../openstack/identity-url.ts";
import type { CloudEyeValues } from "./parameters.ts";
import { signHeaders, type UnsignedRequest } from "./signer.ts";

const MINUTE_MS = 60_000;
const REMEDIATIONS = {
  400: "check namespace, metricName, the dimension and metricPeriod",
  401: "check AccessKey, SecretKey, ProjectID and the controller's clock",
};

const servicesSchema = z
  .object({ services: z.array(z.object({ id: z.string(), type: z.string() })) })
  .describe("a list of IAM services");
const endpointSchema = z.object({
  service_id: z.string(),
  interface: z.string(),
  region: z.string().nullish(),
  url: z.string(),
});
const endpointsSchema = z.object({ endpoints: z.array(endpointSchema) }).describe("a list of IAM endpoints");
const metricsSchema = z
  .object({ metrics: z.array(z.object({ datapoints: z.array(z.looseObject({ timestamp: z.number() })) })) })
  .describe("Cloud Eye metric data");

/** Prefers the public endpoint of the region, then the only public one, then the conventional host name. */
export function selectEndpoint(
  endpoints: z.infer<typeof endpointSchema>[],
  { Region, Cloud, ProjectID }: Pick<CloudEyeValues, "Region" | "Cloud" | "ProjectID">,
): URL {
  const candidates = endpoints.filter((endpoint) => endpoint.interface === "public");
  const endpoint = candidates.length === 1 ? candidates[0] : candidates.find(({ region }) => region === Region);
  const template = endpoint?.url ?? `https://ces.${Region}.${Cloud}/V1.0/$(tenant_id)s`;
  const url = parseUrl(template.replace("$(tenant_id)s", encodeURIComponent(ProjectID)), ["http", "https"]);
  if (!url) throw new TriggerError("invalid-response", "the endpoint of Cloud Eye is not an HTTP URL");
  return url;
}

export function createCloudEyeReader(values: CloudEyeValues): ServiceReader {
  let endpointUrl: URL | undefined;

  async function fetchJson<T>(service: HttpService, request: UnsignedRequest, schema: z.ZodType<T>): Promise<T> {
    const http = service.openSession(request.url);
    const response = await http.send({ ...request, headers: signHeaders(request, values, new Date()) });
    return http.parseJson(response, schema, REMEDIATIONS);
  }

  async function discoverEndpoint(service: HttpService): Promise<URL> {
    const buildRequest = (resource: string): UnsignedRequest => ({
      url: buildIdentityUrl(values.IdentityEndpoint, [resource]),
      headers: { "x-domain-id": values.DomainID },
    });
    const { services } = await fetchJson(service, buildRequest("services"), servicesSchema);
    const id = services.find(({ type }) => type === "cesv1")?.id;
    if (!id) return selectEndpoint([], values);
    const { endpoints } = await fetchJson(service, buildRequest("endpoints"), endpointsSchema);
    return selectEndpoint(
      endpoints.filter(({ service_id }) => service_id === id),
      values,
    );
  }

  return {
    async read(service) {
      const { namespace, metricName, metricFilter: filter, metricPeriod: period } = values;
      endpointUrl ??= await discoverEndpoint(service);
      const to = Math.floor(Date.now() / MINUTE_MS) * MINUTE_MS;
      const dimensions = [{ name: values.dimensionName, value: values.dimensionValue }];
      const metrics = [{ namespace, metric_name: metricName, dimensions }];
      const request = {
        url: buildRequestUrl({ url: endpointUrl, path: ["batch-query-metric-data"] }),
        headers: { "content-type": "application/json", "x-project-id": values.ProjectID },
        body: JSON.stringify({ metrics, from: to - values.metricCollectionTime * 1000, to, period, filter }),
      };
      const points = (await fetchJson(service, request, metricsSchema)).metrics[0]?.datapoints ?? [];
      const value = points.toSorted((a, b) => a.timestamp - b.timestamp).at(-1)?.[filter];
      if (typeof value !== "number")
        throw createNoDataError("Cloud Eye", "check the dimension, or raise metricCollectionTime");
      return { value, details: [{ label: "points", value: points.length }] };
    },
  };
}
