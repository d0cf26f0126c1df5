// The controller's own files. Only the controller's settings and a ClusterTriggerAuthentication may name one.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { TriggerError } from "../../util/errors.ts";
import { getDataKey, traceLookup } from "../lookup.ts";
import type { AuthProvider } from "../provider.ts";

const REFRESH_INTERVAL_MS = 10_000;

export async function readControllerFile(path: string): Promise<string> {
  const text = await readFile(path, "utf8").catch(({ code }: NodeJS.ErrnoException) => {
    throw new TriggerError("invalid-config", `the controller cannot read ${path} (${code})`);
  });
  return text.trim();
}

export const fileProvider: AuthProvider<"filePath"> = {
  field: "filePath",
  doc: "A JSON file in the controller's pod. For a ClusterTriggerAuthentication only.",
  validate: (path, isNamespaced) => [
    [/^\/|\.\./.test(path), "", 'filePath must be relative, and must not contain ".."'],
    [isNamespaced, "", "filePath reads the controller's files, so only a ClusterTriggerAuthentication may set it"],
  ],
  listParameters: () => undefined,
  describeLocalCredential: () => "a local file",
  async resolve(path, resolution) {
    const { fileRoot } = resolution.sources.policy;
    if (!fileRoot) throw new TriggerError("policy", "filePath requires the controller flag --auth-file-root");
    const text = await readControllerFile(join(fileRoot, path));
    const data = await Promise.try(() => z.record(z.string(), z.string()).parse(JSON.parse(text))).catch(() => {
      throw new TriggerError("invalid-config", `filePath ${path} is not a JSON object with string values`);
    });
    for (const name of [...resolution.request.authParameters, ...Object.keys(data)]) {
      // The file need not have every parameter, so an absent key is an error only if it resolved before.
      const result = { ...getDataKey(data, name, `filePath ${path}`), dangling: undefined };
      resolution.trace.auth.set(name, { ...traceLookup(`file/${path}/${name}`, result), isImplicit: true });
    }
    resolution.scheduleRefresh(Date.now() + REFRESH_INTERVAL_MS);
  },
};
