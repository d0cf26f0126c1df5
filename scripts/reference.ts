import { renderReferencePages } from "./reference-page.ts";

for (const [path, text] of Object.entries(renderReferencePages()))
  await Bun.write(new URL(`../docs/${path}`, import.meta.url), text);
