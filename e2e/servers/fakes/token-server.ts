// Grants tokens as an OAuth2 server (RFC 6749) and as Microsoft Entra ID do.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createScratchDir } from "../../harness/process/cleanup.ts";
import { type FakeServer, type RecordedRequest, startFakeServer } from "./http-server.ts";

export interface TokenServer extends FakeServer {
  /** For `oauth2`, with `clientId` and `clientSecret`. */
  tokenUrl: string;
  clientId: string;
  clientSecret: string;
  /** What Azure's webhook would put in the controller's environment. */
  azureEnv: Record<string, string>;
}

export interface TokenServerOptions {
  /** The access token for a request's form. */
  token(form: URLSearchParams): string;
  expiresIn?: number;
  /** Where an OAuth2 client must put its secret; `header` by default. */
  secretIn?: "header" | "form";
}

const CLIENT = { clientId: "scaler", clientSecret: "s3cret +:/" };
export const ENTRA_CLIENT_SECRET = "CANARY-of-entra";
const FEDERATED_TOKEN = "federated-token";
const ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

function parseBasicAuth({ headers }: RecordedRequest): (string | null)[] {
  const pair = atob(headers.authorization?.replace("Basic ", "") ?? "");
  return pair.split(":").map((part) => new URLSearchParams(`part=${part}`).get("part"));
}

export async function startTokenServer({
  token,
  expiresIn = 3600,
  secretIn,
}: TokenServerOptions): Promise<TokenServer> {
  const server = await startFakeServer((request) => {
    const form = new URLSearchParams(request.body);
    const [id, secret] =
      secretIn === "form" ? [form.get("client_id"), form.get("client_secret")] : parseBasicAuth(request);
    const hasAssertion =
      form.get("client_assertion") === FEDERATED_TOKEN && form.get("client_assertion_type") === ASSERTION_TYPE;
    const isKnown = request.url.pathname.endsWith("/oauth2/v2.0/token")
      ? hasAssertion || form.get("client_secret") === ENTRA_CLIENT_SECRET
      : id === CLIENT.clientId && secret === CLIENT.clientSecret;
    if (!isKnown || form.get("grant_type") !== "client_credentials") {
      return { status: 401, body: { error: "invalid_client", error_description: `Not known: ${request.body}` } };
    }
    return { body: { access_token: token(form), token_type: "Bearer", expires_in: expiresIn } };
  });
  const file = join(createScratchDir("azure"), "token");
  writeFileSync(file, FEDERATED_TOKEN);
  const azureEnv = {
    AZURE_AUTHORITY_HOST: `${server.url}/`,
    AZURE_TENANT_ID: "tenant",
    AZURE_CLIENT_ID: "controller",
    AZURE_FEDERATED_TOKEN_FILE: file,
  };
  return { ...server, ...CLIENT, tokenUrl: `${server.url}/token`, azureEnv };
}
