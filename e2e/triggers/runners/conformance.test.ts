import { defineConformanceTests } from "../conformance/cases.ts";
import { RUNNER_FIXTURES } from "../fixtures/runners.ts";

await defineConformanceTests(RUNNER_FIXTURES);
