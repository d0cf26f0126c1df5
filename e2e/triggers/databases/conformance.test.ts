import { defineConformanceTests } from "../conformance/cases.ts";
import { DATABASE_FIXTURES } from "../fixtures/databases.ts";

await defineConformanceTests(DATABASE_FIXTURES);
