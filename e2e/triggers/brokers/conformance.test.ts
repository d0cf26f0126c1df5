import { defineConformanceTests } from "../conformance/cases.ts";
import { BROKER_FIXTURES } from "../fixtures/brokers.ts";

await defineConformanceTests(BROKER_FIXTURES);
