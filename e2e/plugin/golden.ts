// Expected output lives in testdata/NAME.txt. UPDATE_GOLDEN=1 rewrites it.
import { expect } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { getRepoPath } from "../harness/paths.ts";

/** Hides what depends on how fast the machine is. The length of a timer is written without seconds, and so stays. */
export function normalizeOutput(text: string): string {
  return text
    .replace(/\d{4}-\d\d-\d\d \d\d:\d\d:\d\d/g, "YYYY-MM-DD hh:mm:ss")
    .replace(/since \d\d:\d\d/g, "since hh:mm")
    .replace(/just now|\b(\d+[ms])+ ago/g, "AGO")
    .replace(/\b(\d+[ms])+(?= (left|more)\b)|(?<=\bin )(\d+[ms])+(?=,)/g, "TIME")
    .replace(/, \d+ ready$/m, "")
    .replace(/read AGO.*(\n {4}(?!error:)\S.*)+/g, (wrapped) => wrapped.replace(/\n +/g, " "));
}

/** The report without its chart, history and admission's notes, and without the lines that name the controller. */
export function getReasoning(text: string): string {
  const blocks = text.split("\n\n").filter((block) => !/^(Recent|Note|From keda-ts|metric | {10})/.test(block));
  return `${normalizeOutput(blocks.join("\n\n")).trimEnd()}\n`;
}

export function expectGolden(name: string, text: string): void {
  const path = getRepoPath("e2e/plugin/testdata", `${name}.txt`);
  if (process.env.UPDATE_GOLDEN) writeFileSync(path, text);
  expect(text).toBe(readFileSync(path, "utf8"));
}
