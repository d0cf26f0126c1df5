// A Keystone token and its service catalog, kept until a service rejects the token.
import { z } from "zod";
import { createInvalidResponseError, type HttpRequest, type HttpResponse } from "../../../net/http.ts";
import { parseUrl } from "../../../net/url.ts";
import { TriggerError } from "../../../util/errors.ts";
import type { HttpService } from "../../clients/http-service.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import { buildIdentityUrl } from "./identity-url.ts";
import type { KeystoneValues } from "./parameters.ts";

const REMEDIATIONS = { 401: "check the user, password and projectID, or the application credential" };

const endpointSchema = z.object({ interface: z.string(), region: z.string().nullish(), url: z.string() });
const catalogSchema = z.array(z.object({ type: z.string(), endpoints: z.array(endpointSchema) }));
const tokenSchema = z.object({ token: z.object({ catalog: catalogSchema.default([]) }) }).describe("a Keystone token");

interface Token {
  id: string;
  catalog: z.infer<typeof catalogSchema>;
}

function buildLogin({ userID, password, projectID, appCredentialID, appCredentialSecret }: KeystoneValues): object {
  if (appCredentialID && appCredentialSecret) {
    const credential = { id: appCredentialID, secret: appCredentialSecret };
    return { identity: { methods: ["application_credential"], application_credential: credential } };
  }
  const identity = { methods: ["password"], password: { user: { id: userID, password } } };
  return { identity, ...(projectID && { scope: { project: { id: projectID } } }) };
}

export class KeystoneClient {
  #token: Token | undefined;

  constructor(private readonly values: KeystoneValues) {}

  async findPublicEndpoint(service: HttpService, serviceType: string, regionName?: string): Promise<URL> {
    const { catalog } = await this.#getToken(service);
    const endpoint = catalog
      .flatMap(({ type, endpoints }) => (type === serviceType ? endpoints : []))
      .find((item) => item.interface === "public" && (!regionName || item.region === regionName));
    const url = endpoint && parseUrl(endpoint.url, ["http", "https"]);
    if (url) return url;
    // The next read fetches the catalog again.
    this.#token = undefined;
    const message = `Keystone's catalog has no public ${serviceType} endpoint`;
    throw new TriggerError("not-found", message, { remediation: "check regionName and projectID, or set swiftURL" });
  }

  /** The session for a service. A request whose token has expired or was revoked is repeated once, with a new one. */
  openSession(service: HttpService, url: URL): HttpSession {
    const http = service.openSession(url);
    const sendWithToken = async (request?: Partial<HttpRequest>): Promise<HttpResponse> => {
      const { id } = await this.#getToken(service);
      const response = await http.send({ ...request, headers: { "x-auth-token": id } });
      if (response.status === 401) this.#token = undefined;
      return response;
    };
    return {
      ...http,
      async send(request) {
        const response = await sendWithToken(request);
        return response.status === 401 ? sendWithToken(request) : response;
      },
    };
  }

  async #getToken(service: HttpService): Promise<Token> {
    if (this.#token) return this.#token;
    const http = service.openSession(buildIdentityUrl(this.values.authURL, ["auth", "tokens"]));
    const response = await http.send({ json: { auth: buildLogin(this.values) }, hasSecretBody: true });
    const { catalog } = http.parseJson(response, tokenSchema, REMEDIATIONS).token;
    const id = response.headers["x-subject-token"];
    if (typeof id !== "string") throw createInvalidResponseError(http.endpoint, "the header X-Subject-Token");
    this.#token = { id, catalog };
    return this.#token;
  }
}
