// Extracts the fields of JobSpec from client-node's models, so that admission and lint need not load that library.
import * as models from "@kubernetes/client-node/dist/gen/models/all.js";

interface ApiModel {
  attributeTypeMap?: { baseName: string; type: string }[];
}

/** The content of engine/admission/rules/job-fields.json. */
export function buildJobFields(): string {
  const fieldsByType: Record<string, Record<string, string>> = {};
  const addType = (type: string): string => {
    const attributes = (models as unknown as Record<string, ApiModel | undefined>)[type]?.attributeTypeMap;
    if (!attributes) return "";
    if (fieldsByType[type]) return type;
    const fields: Record<string, string> = {};
    fieldsByType[type] = fields;
    for (const attribute of attributes)
      fields[attribute.baseName] = addType(attribute.type.replace(/^Array<(.*)>$/, "$1"));
    return type;
  };
  addType("V1JobSpec");
  return `${JSON.stringify(fieldsByType, null, 2)}\n`;
}
