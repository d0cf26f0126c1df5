import { defineCommand } from "../../engine/cli/command.ts";
import { parseServerOptions, SERVE_FLAGS } from "../server/options.ts";

export default defineCommand({
  args: SERVE_FLAGS,
  examples: [
    "# Against a cluster on this machine",
    "keda-ts serve --local",
    "# Beside KEDA: admit objects, and leave the scaling to it",
    "keda-ts serve --no-controller",
  ],
  async run({ args }): Promise<void> {
    const options = parseServerOptions(args);
    const stop = new AbortController();
    for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => stop.abort());
    const { runServer } = await import("../server/serve.ts");
    await runServer(options, stop.signal);
  },
});
