// Reads the members of a consumer group, under the classic protocol or that of KIP-848.
import { Reader } from "@platformatic/kafka";
import { apiVersionsV1, consumerGroupDescribeV0, describeGroupsV1 } from "@platformatic/kafka/apis";
import type { BrokerRequest } from "./brokers.ts";
import { expectSuccess } from "./errors.ts";
import { formatPartitionName } from "./lag.ts";

export interface GroupMember {
  id: string;
  address: string;
  clientId: string;
  /** By `formatPartitionName`. */
  partitions: string[];
}

type RequestCoordinator = <T>(request: BrokerRequest<T>) => Promise<T>;
type Assignment = { topicName: string; partitions: number[] }[];
type MemberResponse = { memberId: string; clientId: string; clientHost: string };

const CONSUMER_GROUP_DESCRIBE_KEY = 69;

/** Every version of ConsumerProtocolAssignment starts with these fields. It is empty during a rebalance. */
function parseAssignment(bytes: Buffer): Assignment {
  if (bytes.length === 0) return [];
  const reader = Reader.from(bytes).skip(2);
  const readTopic = (): Assignment[number] => ({
    topicName: reader.readString(false),
    partitions: reader.readArray(() => reader.readInt32(), false, false),
  });
  return reader.readArray(readTopic, false, false);
}

/** `clientHost` is Java's "HOST/ADDRESS". Java does not compress an IPv6 address, and a pod's status does. */
export function parseClientHost(clientHost: string): string {
  const address = clientHost.slice(clientHost.lastIndexOf("/") + 1);
  return URL.parse(`http://[${address}]`)?.hostname.slice(1, -1) ?? address;
}

function toMember({ memberId, clientId, clientHost }: MemberResponse, assignment: Assignment): GroupMember {
  return {
    id: memberId,
    address: parseClientHost(clientHost),
    clientId,
    partitions: assignment.flatMap(({ topicName: topic, partitions }) =>
      partitions.map((partition) => formatPartitionName({ topic, partition })),
    ),
  };
}

export async function readMembers(group: string, request: RequestCoordinator): Promise<GroupMember[]> {
  const [classic] = (await request((broker) => describeGroupsV1.api.async(broker, [group], false))).groups;
  expectSuccess(classic?.errorCode ?? 0, `group ${group}`);
  // DescribeGroups reports a KIP-848 group as Dead.
  if (classic && classic.groupState !== "Dead")
    return classic.members.map((member) => toMember(member, parseAssignment(member.memberAssignment)));

  // A broker closes the connection, which other triggers share, on a request that it does not implement.
  const { apiKeys } = await request((broker) => apiVersionsV1.api.async(broker, "", ""));
  if (!apiKeys.some(({ apiKey }) => apiKey === CONSUMER_GROUP_DESCRIBE_KEY)) return [];
  const { groups } = await request((broker) => consumerGroupDescribeV0.api.async(broker, [group], false));
  return groups.flatMap(({ members }) => members.map((member) => toMember(member, member.assignment.topicPartitions)));
}
