import { isScalable } from "../../engine/admission/cluster-view.ts";
import { type Finding, isError } from "../../engine/admission/finding.ts";
import { normalizeObject } from "../../engine/admission/normalize.ts";
import { isKedaManifest } from "../lint/file-rules.ts";
import { lintFiles } from "../lint/files.ts";
import { isKedaResource } from "../lint/listed-view.ts";
import { type LintFinding, toLintFinding } from "../lint/result.ts";
import { encodeInSourceEncoding, type SourceFile } from "../manifests/files.ts";
import type { Manifest, Manifests } from "../manifests/read.ts";
import { rewriteDocument } from "../manifests/rewrite.ts";
import { applyTextEdits, type TextEdit } from "../manifests/yaml-editor.ts";

export interface FixResult {
  /** The new bytes of each source that changes. */
  changed: Map<SourceFile, Buffer>;
  fixed: LintFinding[];
  /** What should have been rewritten or read, and could not be. */
  failed: LintFinding[];
  /** Deprecated fields that have no automatic rewrite. */
  remaining: LintFinding[];
}

function withPosition(found: Finding, manifest: Manifest): LintFinding {
  return toLintFinding(found, manifest.object, manifest.locate(found.pathSegments));
}

function findRemainingDeprecations(manifests: Manifest[], handled: LintFinding[]): LintFinding[] {
  const formatLocation = ({ line, column, path }: LintFinding): string => `${line}:${column} ${path}`;
  const handledLocations = new Set(handled.map(formatLocation));
  const { findings } = lintFiles({ sources: [], manifests, problems: [] }, { namespace: "default", mode: "direct" });
  return findings.filter((item) => item.rule === "old-form" && !handledLocations.has(formatLocation(item)));
}

export function fixFiles({ manifests, problems }: Manifests): FixResult {
  const failed = problems.filter(isError).map((item) => toLintFinding(item, undefined, item));
  const fixed: LintFinding[] = [];
  const changed = new Map<SourceFile, Buffer>();
  const remaining: LintFinding[] = [];
  const kedaManifests = manifests.filter(({ object }) => isKedaManifest(object));

  for (const [source, inSource] of Map.groupBy(kedaManifests, ({ document }) => document.source)) {
    const isLossless = encodeInSourceEncoding(source, source.text).equals(source.bytes);
    const textEdits: TextEdit[] = [];
    for (const [document, inDocument] of Map.groupBy(inSource, ({ document }) => document)) {
      const [fixedCount, failedCount] = [fixed.length, failed.length];
      const scalables = inDocument.filter(({ object }) => isKedaResource(object) && isScalable(object));
      const results = scalables.map((manifest) => {
        const { rewrites, unfixable } = normalizeObject(manifest.object, manifest.getRawScalar);
        return { manifest, rewrites, unfixable, edits: rewrites.flatMap(({ edits }) => edits) };
      });
      const isRequired = results.some(({ rewrites }) => rewrites.length > 0);
      const text = isRequired && isLossless ? rewriteDocument(document, results) : undefined;
      if (text !== undefined)
        textEdits.push({ start: document.start, end: document.start + document.text.length, text });
      const reason = isLossless ? "an edit here would change other values too" : "the file is not valid UTF-8";
      for (const { manifest, rewrites, unfixable } of results) {
        for (const rejection of unfixable) failed.push(withPosition(rejection, manifest));
        for (const { finding } of rewrites) {
          const message = `${finding.message} (do this by hand: ${reason})`;
          if (text === undefined) failed.push(withPosition({ ...finding, severity: "error", message }, manifest));
          else fixed.push(withPosition(finding, manifest));
        }
      }
      const handled = [...fixed.slice(fixedCount), ...failed.slice(failedCount)];
      for (const finding of findRemainingDeprecations(inDocument, handled)) remaining.push(finding);
    }
    if (textEdits.length > 0)
      changed.set(source, encodeInSourceEncoding(source, applyTextEdits(source.text, textEdits)));
  }
  return { changed, fixed, failed, remaining };
}
