// Outlives the process that started it and undoes what that process left behind. Its stdin closes however the
// parent ends, so this also covers kill -9 and `bun test`, where exit handlers cannot be relied on.
import { spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { text } from "node:stream/consumers";
import { type CleanupEntry, signalGroup } from "./cleanup.ts";

const journal = process.argv[2] as string;
await text(process.stdin);

const groups = new Set<number>();
const commands: string[][] = [];
const paths: string[] = [];
for (const line of readFileSync(journal, "utf8").split("\n").filter(Boolean)) {
  const entry: CleanupEntry = JSON.parse(line);
  if ("started" in entry) groups.add(entry.started);
  else if ("ended" in entry) groups.delete(entry.ended);
  else if ("run" in entry) commands.push(entry.run);
  else paths.push(entry.remove);
}

for (const group of groups) signalGroup(group, "SIGKILL");
for (const [command = "", ...args] of commands) spawnSync(command, args, { stdio: "ignore" });
for (const path of paths) rmSync(path, { recursive: true, force: true, maxRetries: 10 });
