import { defineConformanceTests } from "../conformance/cases.ts";
import { CLOUD_FIXTURES } from "../fixtures/cloud.ts";

await defineConformanceTests(CLOUD_FIXTURES);
