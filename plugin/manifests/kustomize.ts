import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { decodeBytes, MAX_FILE_MIB, type SourceFile } from "./files.ts";

/** Positions refer to the output of `kubectl kustomize`, which the path says. */
export async function renderKustomization(directory: string): Promise<SourceFile> {
  try {
    const options = { encoding: "buffer", maxBuffer: MAX_FILE_MIB * 2 ** 20 } as const;
    const { stdout: bytes } = await promisify(execFile)("kubectl", ["kustomize", resolve(directory)], options);
    return { path: `<kustomize ${directory}>`, text: decodeBytes(bytes), bytes, isFromDirectory: false };
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: Buffer };
    throw new Error(
      `kubectl kustomize ${directory} failed: ${
        String(stderr ?? "")
          .replace(/^error: /i, "")
          .trim() || message
      }`,
    );
  }
}
