import { memoizeStart } from "../../harness/assertions/wait.ts";
import { type LocalTemporal, startTemporal } from "../../servers/temporal.ts";

/** With its caches and timers shortened, and the deprecated rules-based versioning switched on. */
export const getFastTemporal: () => Promise<LocalTemporal> = memoizeStart(() =>
  startTemporal({
    dynamicConfig: {
      "matching.TaskQueueInfoByBuildIdTTL": "1ms",
      "matching.wv.VersionDrainageStatusVisibilityGracePeriod": "1s",
      "matching.wv.VersionDrainageStatusRefreshInterval": "1s",
      "frontend.workerVersioningRuleAPIs": true,
      "frontend.workerVersioningWorkflowAPIs": true,
    },
  }),
);
