import { z } from "zod";
import { TriggerError, type TriggerErrorCode } from "../../util/errors.ts";
import { withBasicAuth, withHeader } from "../clients/http-auth.ts";
import type { HttpSession } from "../clients/http-session.ts";
import { defineHttpTrigger } from "../clients/http-trigger.ts";
import { aggregateValues } from "../clients/reducers.ts";
import type { Deprecation, TriggerDefinition } from "../definition.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";
import { checkTls, tlsParameters } from "../parameters/tls-parameters.ts";
import { defineListType } from "../parameters/types.ts";

const MAX_QUEUES = 100;
const MAX_DETAILS = 10;
const REMEDIATIONS = { 404: "check the queue manager's name in host, which ends with /qmgr/NAME/mqsc" };
/** By MQ reason code. */
const FAILURES: Record<number, [code: TriggerErrorCode, remediation: string]> = {
  2035: ["forbidden", "grant the user display authority on the queue"],
  2085: ["not-found", "check that queueName names a local queue"],
};

const responseSchema = z
  .lazy(() => {
    const parameters = z.object({ curdepth: z.number().optional() }).optional();
    return z.object({ commandResponse: z.array(z.object({ reasonCode: z.number().optional(), parameters })).min(1) });
  })
  .describe("an MQSC command response");

/** A generic name, such as `ORDERS.*`, has one depth for each matching queue. */
async function readDepths(http: HttpSession, name: string): Promise<number[]> {
  const command = { type: "runCommandJSON", command: "display", qualifier: "qlocal" };
  const response = await http.send({ json: { ...command, name, responseParameters: ["CURDEPTH"] } });
  return http.parseJson(response, responseSchema, REMEDIATIONS).commandResponse.map(({ reasonCode, parameters }) => {
    if (parameters?.curdepth !== undefined) return parameters.curdepth;
    const [code, remediation] = FAILURES[reasonCode ?? 0] ?? ["unavailable"];
    const message = `${http.endpoint} returned no depth for queue ${name} (MQ reason code ${reasonCode ?? "unknown"})`;
    throw new TriggerError(code, message, { remediation });
  });
}

const credential = { required: true, from: ["auth", "env", "metadata"] } as const;

export const ibmmq: TriggerDefinition = defineHttpTrigger({
  type: "ibmmq",
  doc: "Scales on the depth of IBM MQ local queues, read through the administrative REST API. The depth excludes messages that a consumer has read in an open transaction.",
  parameters: {
    host: param.url("The queue manager's MQSC resource.", { required: true }),
    queueName: param.custom(
      defineListType("a comma-separated list of queues", (name) => name),
      `Up to ${MAX_QUEUES} queues. A name that ends with \`*\` selects every match.`,
      { required: true, aliases: ["queueNames"] },
    ),
    ...defineTargetParameters("queueDepth", "activationQueueDepth", { default: "20" }),
    operation: param.enum(["max", "avg", "sum"], "How to combine several queues.", { default: "max" }),
    username: param.string("A user of the REST API.", credential),
    password: param.secret("The user's password.", credential),
    ...tlsParameters,
  },
  example: {
    metadata: { host: "https://mq.mq.svc:9443/ibmmq/rest/v2/admin/action/qmgr/QM1/mqsc", queueName: "ORDERS" },
    auth: { username: "monitor", password: "PASSWORD" },
  },

  rewrittenKeys: ["queueManager"],
  getDeprecations({ metadata }) {
    const deprecations: Deprecation[] = [
      { key: "tls", message: 'tls is ignored: remove it, and to accept any certificate write unsafeSsl: "true"' },
      {
        key: "queueManager",
        message: "queueManager has no effect, because host names the queue manager: remove it",
        rewrite: { remove: ["queueManager"] },
      },
    ];
    return deprecations.filter(({ key }) => key in metadata);
  },

  validate({ queueName = [] }, validation) {
    checkTls(validation);
    const message = `queueName has ${queueName.length} queues, and the limit is ${MAX_QUEUES}: use a generic name`;
    if (queueName.length > MAX_QUEUES) validation.report("error", "queueName", message);
  },

  getMetricSpec: ({ queueName: names }) => ({
    name: `ibmmq-${names[0]}`,
    description: names.length === 1 ? `queue ${names[0]}` : `the set of ${names.length} queues`,
    unit: "messages",
    isBacklog: true,
    defaultPollIntervalMs: 5000,
    readsPerSecond: 5 / names.length,
  }),

  getConnection: (values) => ({
    url: values.host,
    tls: values,
    auth: [withBasicAuth(values.username, values.password), withHeader("ibm-mq-rest-csrf-token", "keda-ts")],
  }),

  async read(http, { queueName: names, operation }) {
    const depths = await Promise.all(names.map((name) => readDepths(http, name)));
    const value = aggregateValues(depths.flat(), operation === "avg" ? "average" : operation);
    const details = names
      .slice(0, MAX_DETAILS)
      .map((label, index) => ({ label, value: depths[index]?.slice(0, MAX_DETAILS).join(", ") ?? "" }));
    return { value, includesInFlight: false, flow: { waiting: value }, details };
  },
});
