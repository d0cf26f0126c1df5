// Compiles a program and the Bun runtime into one executable.
import { mkdirSync, renameSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT: string = fileURLToPath(new URL("..", import.meta.url));
export const PROGRAMS = { "keda-ts": "webhook/executable.ts", "kubectl-keda": "plugin/main.ts" };
export type ProgramName = keyof typeof PROGRAMS;

/** The Kafka client loads two modules from disk, which a compiled executable does not have. */
const inlineKafkaParts: Bun.BunPlugin = {
  name: "inline-kafka-parts",
  setup(build) {
    // A `require` from createRequire hides a dependency from the bundler.
    build.onLoad({ filter: /@platformatic[\\/]kafka[\\/].*murmur2\.js$/ }, async ({ path }) => ({
      contents: (await Bun.file(path).text()).replace("const require = createRequire(import.meta.url);", ""),
    }));
    // Only the /bundled entry point inlines the WebAssembly.
    build.onResolve({ filter: /^@platformatic\/wasm-utils$/ }, ({ path, importer }) => ({
      path: Bun.resolveSync(`${path}/bundled`, dirname(importer)),
    }));
  },
};

/** The bundler evaluates an `import defer` at start-up, and a `require` on first use. */
const deferImports: Bun.BunPlugin = {
  name: "defer-imports",
  setup(build) {
    build.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const source = await Bun.file(path).text();
      const contents = source.replace(
        /^import defer \* as (\w+) from (".+");$/gm,
        "const $1 = new Proxy({}, { get: (cache, name) => (cache.module ??= require($2))[name] });",
      );
      return contents === source ? undefined : { contents };
    });
  },
};

/** `runtime` is Bun's executable for another platform. */
export async function compileProgram(
  program: ProgramName | URL,
  outfile: string,
  runtime?: Pick<Bun.CompileBuildOptions, "target" | "executablePath">,
): Promise<void> {
  // Renamed into place, so that a copy that is running is never overwritten.
  const partial = join(dirname(outfile), `.${process.pid}-${basename(outfile)}`);
  mkdirSync(dirname(outfile), { recursive: true });
  await Bun.build({
    entrypoints: [program instanceof URL ? fileURLToPath(program) : join(ROOT, PROGRAMS[program])],
    // Each dynamic import stays a chunk of its own, and is read only when it is used.
    format: "esm",
    splitting: true,
    bytecode: true,
    // Client libraries identify their errors by class name.
    minify: { whitespace: true, syntax: true, identifiers: true, keepNames: true },
    plugins: [inlineKafkaParts, deferImports],
    compile: {
      ...runtime,
      outfile: partial,
      execArgv: ["--expose-gc"],
      // Do not load .env or bunfig.toml from the user's working directory.
      autoloadDotenv: false,
      autoloadBunfig: false,
    },
  });
  renameSync(partial, outfile);
}
