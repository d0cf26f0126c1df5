// kubectl's completion protocol: a candidate a line, then a directive for the shell.
import type { KubeObject } from "../../engine/api/common.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import { type Flag, type Flags, loadCommand, type Program } from "../../engine/cli/command.ts";
import { findFlag, getNamedFlags, parseFlags } from "../../engine/cli/flags.ts";
import { escapeControlCharacters } from "../../engine/cli/text.ts";
import { listAll } from "../../engine/kube/watch.ts";
import { formatObjectName, listObjects } from "../cluster/objects.ts";
import { type ClusterConnection, connectToCluster } from "./connect.ts";
import type { ClusterFlags } from "./flags.ts";

const DIRECTIVE_DEFAULT = ":0";
const DIRECTIVE_NO_FILES = ":4";

/** Undefined leaves it to the shell, which offers file names. */
type Candidates = string[] | undefined;

function connectWithTimeout(flags: Flags, typedArgs: string[]): ClusterConnection {
  const relaxedFlags: Flags = { ...flags, name: { type: "positional", multiple: true, required: false } };
  return connectToCluster({ ...(parseFlags(relaxedFlags, typedArgs) as ClusterFlags), "request-timeout": "2s" });
}

async function completeFlagValues([name, flag]: [string, Flag], flags: Flags, args: string[]): Promise<Candidates> {
  if (flag.valueHint?.includes("FILE") || name === "filename") return undefined;
  if (name !== "namespace") return ("options" in flag && flag.options) || [];
  const namespaces = await listAll<KubeObject>(connectWithTimeout(flags, args).kube, buildApiPath(API.Namespace));
  return namespaces.map(({ metadata }) => metadata.name);
}

async function getCandidates(program: Program, typedArgs: string[], partial: string): Promise<Candidates> {
  const index = typedArgs.findIndex((arg) => Object.hasOwn(program.commands, arg));
  if (index < 0) return Object.entries(program.commands).map(([name, { summary }]) => `${name}\t${summary}`);
  const flags = (await loadCommand(program, typedArgs[index] as string))?.args ?? {};
  const rest = typedArgs.toSpliced(index, 1);
  const last = rest.at(-1) ?? "";
  const lastFlag = last.startsWith("-") ? findFlag(flags, last.replace(/^--?/, "")) : undefined;
  if (lastFlag && lastFlag[1].type !== "boolean") return completeFlagValues(lastFlag, flags, rest.slice(0, -1));
  if (partial.startsWith("-"))
    return getNamedFlags(flags).map(([name, flag]) => `--${name}\t${flag.description ?? ""}`);
  if (flags.name?.type !== "positional") return [];
  const { kube, namespace } = connectWithTimeout(flags, rest);
  const objects = await listObjects(kube, { namespace });
  const names = objects.map((object) => (partial.includes("/") ? formatObjectName(object) : object.metadata.name));
  return names.map(escapeControlCharacters);
}

/** The last argument is the incomplete one. An unreachable cluster yields no candidates and no error. */
export async function completeArguments(program: Program, args: string[]): Promise<string[]> {
  const partial = args.at(-1) ?? "";
  const candidates = await getCandidates(program, args.slice(0, -1), partial).catch(() => []);
  if (!candidates) return [DIRECTIVE_DEFAULT];
  return [...new Set(candidates.filter((item) => item.startsWith(partial))), DIRECTIVE_NO_FILES];
}
