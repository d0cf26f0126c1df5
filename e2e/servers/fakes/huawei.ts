// Huawei Cloud's IAM catalog and Cloud Eye's batch query, as in their API references.
import { createHmac, hash } from "node:crypto";
import { type FakeServer, type RecordedRequest, startFakeServer } from "./http-server.ts";

function hasValidSignature({ method, url, headers, body }: RecordedRequest, secretKey: string): boolean {
  const pattern = /^SDK-HMAC-SHA256 Access=monitor, SignedHeaders=(\S*host\S*), Signature=(\w+)$/;
  const [, names = "", signature] = pattern.exec(headers.authorization ?? "") ?? [];
  const headerLines = names.split(";").map((name) => `${name}:${headers[name]}`);
  const request = [method, `${url.pathname}/`, "", ...headerLines, "", names, hash("sha256", body)].join("\n");
  const stringToSign = `SDK-HMAC-SHA256\n${headers["x-sdk-date"]}\n${hash("sha256", request)}`;
  return signature === createHmac("sha256", secretKey).update(stringToSign).digest("hex");
}

/**
 * The access key is `monitor`, and the project is `shop`. The catalog lists the address that the request was sent to.
 * The dimension's value is the JSON of the data points.
 */
export function startHuaweiCloud(secretKey: string): Promise<FakeServer> {
  return startFakeServer((request) => {
    const { url, headers, body } = request;
    if (!hasValidSignature(request, secretKey)) return { status: 401, body: { error_code: "APIGW.0301" } };
    if (url.pathname === "/v3/services") return { body: { services: [{ id: "ces", type: "cesv1" }] } };
    const endpoint = { service_id: "ces", interface: "public", url: `http://${headers.host}/V1.0/$(tenant_id)s` };
    if (url.pathname === "/v3/endpoints") return { body: { endpoints: [endpoint] } };
    if (url.pathname !== "/V1.0/shop/batch-query-metric-data") return { status: 404 };
    const [metric] = JSON.parse(body).metrics;
    return { body: { metrics: [{ ...metric, datapoints: JSON.parse(metric.dimensions[0].value) }] } };
  });
}
