// Installs the named tool groups up front, where the progress can be seen.
import { ensureTool, type ToolName } from "./process/tools.ts";

for (const name of process.argv.slice(2)) await ensureTool(name as ToolName);
process.exit(0);
