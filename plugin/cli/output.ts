import { dump } from "js-yaml";
import { escapeCharacter } from "../../engine/cli/text.ts";

// Characters that JSON and YAML do not escape and that a terminal interprets.
const UNESCAPED_CHARACTERS = /[\u007f-\u009f\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Serializes for `-o json` and `-o yaml`, escaping control characters. */
export function serializeValue(value: unknown, format: "json" | "yaml"): string {
  const json = JSON.stringify(value, null, 2);
  const text = format === "json" ? json : dump(JSON.parse(json), { lineWidth: -1 }).trimEnd();
  return text.replace(UNESCAPED_CHARACTERS, escapeCharacter);
}
