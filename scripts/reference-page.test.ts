import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { lintFiles } from "../plugin/lint/files.ts";
import { readText } from "../plugin/lint/testdata/read-text.ts";
import { renderReferencePages } from "./reference-page.ts";

const docs = new URL("../docs/", import.meta.url);
const pages = Object.entries(renderReferencePages());
const getPaths = (prefix) => pages.map(([path]) => path).filter((path) => path.startsWith(prefix));

test("the reference pages are current: if not, run make generate", () => {
  for (const [path, text] of pages) expect(readFileSync(new URL(path, docs), "utf8")).toBe(text);
  expect(
    readdirSync(new URL("triggers", docs))
      .map((file) => `triggers/${file}`)
      .sort(),
  ).toEqual(getPaths("triggers/").sort());
});

test("every example passes lint with no error or warning, except that of a deprecated type", () => {
  const problems = pages
    .filter(([path]) => path !== "triggers.md")
    .flatMap(([path, text]) => {
      const { findings, objects } = lintFiles(readText(/```yaml\n(.*?)```/s.exec(text)[1]), {
        namespace: "default",
        mode: "direct",
      });
      expect(objects).toBeGreaterThan(0);
      return findings.filter(({ severity }) => severity !== "note").map(({ message }) => `${path}: ${message}`);
    });
  expect(problems).toEqual([
    expect.stringMatching(/^triggers\/gcp-cloudtasks\.md: KEDA has deprecated gcp-cloudtasks/),
    expect.stringMatching(/^triggers\/gcp-stackdriver\.md: KEDA has deprecated gcp-stackdriver/),
    expect.stringMatching(/^triggers\/liiklus\.md: the liiklus trigger is deprecated/),
  ]);
});

test("every ScaledObject and ScaledJob field has a description", () => {
  const rows = pages.filter(([path]) => path.startsWith("scaled")).flatMap(([, text]) => text.split("\n"));
  expect(rows.filter((row) => row.endsWith("|  |"))).toEqual([]);
});
