import { defineConformanceTests } from "../conformance/cases.ts";
import { MONITORING_FIXTURES } from "../fixtures/monitoring.ts";

await defineConformanceTests(MONITORING_FIXTURES);
