// Repeats the queries of idle triggers in one pipeline.
import { type ChangeProbe, ROUND_INTERVAL_MS } from "../../clients/change-detector.ts";
import type { MetricSample } from "../../definition.ts";
import type { SendCommand } from "./commands.ts";
import type { RedisNode } from "./node.ts";
import { readStaleness } from "./replication.ts";

export type MeasureQuery = (send: SendCommand) => Promise<MetricSample>;

const QUERIES_PER_PIPELINE = 1000;
const QUERIES_PER_ROUND = 5000;

/** A failure counts as a change, so that the trigger's own read reports it or follows the redirection. */
function hasChanged(measure: MeasureQuery, send: SendCommand): Promise<boolean> {
  return measure(send).then(
    ({ value, incomplete }) => value !== 0 || incomplete !== undefined,
    () => true,
  );
}

export function createPipelineProbe(node: RedisNode): ChangeProbe<MeasureQuery> {
  return {
    batchSize: QUERIES_PER_PIPELINE,
    getLimits: () => ({ budget: QUERIES_PER_ROUND, intervalMs: ROUND_INTERVAL_MS }),
    findChanged: (queries, signal) =>
      node.use(signal, (connection) =>
        connection.run(async (send) => {
          const [staleness, changed] = await Promise.all([
            readStaleness(send),
            Promise.all(queries.map((measure) => hasChanged(measure, send))),
          ]);
          return changed.map((isChanged) => isChanged || staleness !== undefined);
        }),
      ),
  };
}
