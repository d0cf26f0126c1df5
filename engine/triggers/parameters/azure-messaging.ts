// The namespace parameters that Service Bus and Event Hubs share.
import { parseBoolean } from "../../api/annotations.ts";
import { parseUrl } from "../../net/url.ts";
import type { ScalerContext } from "../definition.ts";
import { buildResourceUrl, cloudParameter, parseConnectionFields } from "./azure.ts";
import { param } from "./param.ts";
import { defineParameterType } from "./types.ts";

export interface MessagingConnection {
  /** The namespace, as `https://`, or as `http://` for an emulator. */
  url: URL;
  entityPath?: string;
  /** Unset for pod identity. */
  login?: { keyName: string; key: string } | { signature: string };
}

function parseConnection(input: string): MessagingConnection | undefined {
  const fields = parseConnectionFields(input);
  const { sharedaccesskeyname: keyName, sharedaccesskey: key, sharedaccesssignature: signature } = fields;
  const host = parseUrl(fields.endpoint ?? "", ["sb", "amqps", "https"])?.host;
  const url = host && URL.parse(`${parseBoolean(fields.usedevelopmentemulator ?? "") ? "http" : "https"}://${host}`);
  const login = signature ? { signature } : keyName && key && { keyName, key };
  return url && login ? { url, login, entityPath: fields.entitypath || undefined } : undefined;
}

const connectionType = defineParameterType(
  "a connection string with Endpoint, and SharedAccessKeyName and SharedAccessKey or SharedAccessSignature",
  parseConnection,
);

export const EXAMPLE_CONNECTION =
  "Endpoint=sb://shop.servicebus.windows.net/;SharedAccessKeyName=keda;SharedAccessKey=KEY";

export const messagingParameters = {
  connection: param.custom(connectionType, "The connection string.", { from: ["auth", "env"], secret: true }),
  cloud: cloudParameter,
  endpointSuffix: param.string("For the `Private` cloud: the host name after the namespace."),
};

/** `podIdentity` takes precedence over `connection`. */
export function getMessagingConnection(
  namespace: string | undefined,
  values: { connection?: MessagingConnection; cloud: string; endpointSuffix?: string },
  { credentials }: ScalerContext,
): MessagingConnection {
  if (values.connection && !credentials.provider) return values.connection;
  return { url: buildResourceUrl(`${namespace}`, "serviceBus", values) };
}
