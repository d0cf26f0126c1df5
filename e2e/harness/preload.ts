// For `bun test FILE`. It reaches only the first file of a run, so e2e/run.ts passes the limit as a flag.
import { setDefaultTimeout } from "bun:test";
import { TEST_TIMEOUT_MS } from "./assertions/wait.ts";

setDefaultTimeout(TEST_TIMEOUT_MS);
