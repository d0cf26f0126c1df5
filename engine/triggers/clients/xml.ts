// Parses an XML response. Import it dynamically.
import { XMLParser } from "fast-xml-parser";
import type { z } from "zod";
import { createInvalidResponseError } from "../../net/http.ts";

/**
 * Returns a parser that drops namespace prefixes and attributes. The elements in `listElements` are always arrays, and
 * those at `skippedPaths` are left unparsed. Text is neither trimmed nor converted. It throws unless the document is
 * well-formed and matches `schema`.
 */
export function createXmlParser<T>(
  schema: z.ZodType<T>,
  listElements: string[],
  skippedPaths: string[] = [],
): (endpoint: string, xml: string) => T {
  const isArray = (name: string): boolean => listElements.includes(name);
  const parser = new XMLParser({
    removeNSPrefix: true,
    parseTagValue: false,
    trimValues: false,
    isArray,
    stopNodes: skippedPaths,
  });
  return (endpoint, xml) => {
    try {
      return schema.parse(parser.parse(xml, true));
    } catch {
      throw createInvalidResponseError(endpoint, schema.description);
    }
  };
}
