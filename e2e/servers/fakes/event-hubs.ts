// The `$cbs` and `$management` nodes of an Event Hubs namespace, over AMQP 1.0, as Azure's SDKs use it.
import { once } from "node:events";
import rhea, { type Connection, type EventContext, type Message, type Sender } from "rhea";
import type { KeyPair } from "../../harness/pki.ts";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";
import { hasAudience, isValidSignature } from "./azure-tokens.ts";

export type FakePartition = { begin: number; last: number; isEmpty?: boolean };

export interface FakeEventHubs {
  port: number;
  /** The partitions of each event hub. A partition's ID is its index. */
  hubs: Map<string, FakePartition[]>;
}

const { wrap_long, wrap_int, wrap_array } = rhea.types;
const STRING_TYPE_CODE = 0xa1;

function isValidToken(token: string, path: string): boolean {
  return isValidSignature(token, path) || hasAudience(token, "https://eventhubs.azure.net");
}

function readEntity(hubs: FakeEventHubs["hubs"], { application_properties = {} }: Message): [number, object?] {
  const { operation, type, name, partition, security_token: token } = application_properties;
  if (operation !== "READ") return [400];
  if (!isValidToken(token, `/${name}`)) return [401];
  const partitions = hubs.get(name);
  if (partitions && type === "com.microsoft:eventhub") {
    const partition_ids = wrap_array(
      partitions.map((_, index) => String(index)),
      STRING_TYPE_CODE,
      undefined,
    );
    return [200, { name, type, created_at: new Date(), georeplication_factor: wrap_int(1), partition_ids }];
  }
  const state = partitions?.[Number(partition)];
  if (!state) return [404];
  const sequenceNumbers = {
    begin_sequence_number: wrap_long(state.begin),
    last_enqueued_sequence_number: wrap_long(state.last),
  };
  const lastEvent = { last_enqueued_offset: "0", last_enqueued_time_utc: new Date() };
  return [200, { name, type, partition, ...sequenceNumbers, ...lastEvent, is_partition_empty: state.isEmpty ?? false }];
}

export async function startEventHubs(tls?: KeyPair): Promise<FakeEventHubs> {
  const hubs: FakeEventHubs["hubs"] = new Map();
  const container = rhea.create_container();
  container.sasl_server_mechanisms.enable_anonymous();
  for (const event of ["error", "protocol_error", "disconnected"]) container.on(event, () => {});
  container.on("receiver_open", ({ receiver }: EventContext) => receiver?.set_target(receiver.target));
  container.on("sender_open", ({ sender }: EventContext) => sender?.set_source(sender.source));
  const authorized = new WeakSet<Connection>();

  function handleMessage(connection: Connection, node: string | undefined, message: Message): [number, object?] {
    if (node === "$management") return authorized.has(connection) ? readEntity(hubs, message) : [401];
    const { operation, name } = message.application_properties ?? {};
    if (operation !== "put-token" || !isValidToken(message.body, new URL(name).pathname)) return [401];
    authorized.add(connection);
    return [202];
  }

  container.on("message", ({ connection, receiver, message }: EventContext) => {
    const [status, body] = handleMessage(connection, receiver?.target.address, message as Message);
    const sender = connection.find_sender((link: Sender) => link.target?.address === message?.reply_to);
    const application_properties = { "status-code": wrap_int(status), "status-description": "CANARY" };
    sender?.send({ correlation_id: message?.message_id, application_properties, body });
  });
  const port = await reservePort();
  // Go's SDK requires settled responses.
  const address = { host: LOOPBACK, port, sender_options: { snd_settle_mode: 1 as const } };
  const server = tls
    ? container.listen({ ...address, transport: "tls", cert: tls.cert, key: tls.key })
    : container.listen(address);
  await once(server.unref(), "listening");
  return { port, hubs };
}
