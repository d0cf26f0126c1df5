// IBM MQ's POST /admin/action/qmgr/{qmgrName}/mqsc with a JSON command, as in its REST API reference.
import { buildBasicAuthorization } from "../../../engine/net/url.ts";
import { type FakeServer, startFakeServer } from "./http-server.ts";

export const MQSC_PATH = "/ibmmq/rest/v2/admin/action/qmgr/QM1/mqsc";

/** `depths` is by queue name. The user `monitor` has no authority on the queue `PRIVATE`. */
export function startIbmMq(password: string, depths: Record<string, number>): Promise<FakeServer> {
  return startFakeServer(({ method, url, headers, body }) => {
    const createError = (status: number, msgId: string) => ({ status, body: { error: [{ msgId, type: "rest" }] } });
    if (headers.authorization !== buildBasicAuthorization("monitor", password)) return createError(401, "MQWB0104E");
    if (method !== "POST" || url.pathname !== MQSC_PATH) return createError(404, "MQWB0009E");
    if (!("ibm-mq-rest-csrf-token" in headers)) return createError(403, "MQWB0100E");
    const { type, command, qualifier, name } = JSON.parse(body);
    if (`${type} ${command} ${qualifier}` !== "runCommandJSON display qlocal") return createError(400, "MQWB0120E");
    const matches = Object.entries(depths)
      .filter(([queue]) => (name.endsWith("*") ? queue.startsWith(name.slice(0, -1)) : queue === name))
      .map(([queue, curdepth]) => ({ completionCode: 0, reasonCode: 0, parameters: { queue, curdepth } }));
    if (matches.length > 0)
      return { body: { commandResponse: matches, overallCompletionCode: 0, overallReasonCode: 0 } };
    const failure = { completionCode: 2, reasonCode: name === "PRIVATE" ? 2035 : 2085, message: [password] };
    return { body: { commandResponse: [failure], overallCompletionCode: 2, overallReasonCode: 3008 } };
  });
}
