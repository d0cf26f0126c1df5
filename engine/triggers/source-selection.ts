// Which parameters choose the data that a trigger reads, as opposed to how it authenticates and connects.
import type { Parameter } from "./definition.ts";
import { httpAuthParameters } from "./parameters/http-auth-parameters.ts";
import { string } from "./parameters/types.ts";

const SHARED_PARAMETERS: ReadonlySet<Parameter> = new Set(Object.values(httpAuthParameters));

/** The shared TLS and HTTP authentication parameters, and KEDA's other names for logins and transports. */
const CONNECTION_NAMES: ReadonlySet<string> = new Set([
  ...Object.keys(httpAuthParameters),
  ...["authMode", "userName", "sentinelUsername", "awsAccessKeyID", "awsRoleArn", "workloadIdentityResource"],
  ...["protocol", "tls", "sslmode", "sasl", "saslTokenProvider", "oauthTokenEndpointUri", "oauthExtensions"],
  ...["realm", "kerberosConfig", "kerberosServiceName", "kerberosDisableFAST"],
]);

const UNDECLARED_CREDENTIAL_NAME = /(password|secret|token|(api|access|private)key|cert|username)$|^ca$/i;

/** Alternative forms of a server's address. None has a default: validation fails unless one form is complete. */
const ADDRESS_NAME = /^(address|host|port|dbName|sentinelMaster|connection|connectionString)$/;

export function isAddressAlternative(name: string, parameter: Parameter): boolean {
  return ADDRESS_NAME.test(name) && !parameter.required && parameter.default === undefined;
}

/** `parameter` is undefined for a key that is passed to an external scaler. */
export function selectsSource(name: string, parameter: Parameter | undefined): boolean {
  if (!parameter) return !UNDECLARED_CREDENTIAL_NAME.test(name);
  if (parameter.selectsSource !== undefined) return parameter.selectsSource;
  // A secret with a structure, such as a URL or a connection string, also holds an address.
  const isCredential = parameter.secret && parameter.type === string;
  return !(isCredential || SHARED_PARAMETERS.has(parameter) || CONNECTION_NAMES.has(name));
}
