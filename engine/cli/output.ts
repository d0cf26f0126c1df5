// Writes to stdout and stderr, and exits only after every write has completed.
export const EXIT_CODE_ERROR = 2;

const pendingWrites = new Set<Promise<void>>();

function writeTo(stream: NodeJS.WriteStream, data: string | Uint8Array): void {
  const { promise, resolve } = Promise.withResolvers<void>();
  pendingWrites.add(promise);
  if (stream.listenerCount("error") === 0) stream.on("error", (error) => exitOnWriteError(stream, error));
  try {
    stream.write(data, (error) => {
      if (error) return;
      pendingWrites.delete(promise);
      resolve();
    });
  } catch (error) {
    // Deno writes to a file synchronously.
    exitOnWriteError(stream, error as Error);
  }
}

function exitOnWriteError(stream: NodeJS.WriteStream, error: NodeJS.ErrnoException): void {
  // EPIPE means that a reader such as `head` closed early, which is not a failure.
  // The timer lets a command that has finished set its exit code.
  if (error.code === "EPIPE") setTimeout(() => process.exit());
  else if (stream === process.stderr) process.exit(EXIT_CODE_ERROR);
  else process.stderr.write(`error: cannot write to stdout: ${error.message}\n`, () => process.exit(EXIT_CODE_ERROR));
}

export function writeStdout(data: string | Uint8Array): void {
  writeTo(process.stdout, data);
}

export function writeStderr(data: string): void {
  writeTo(process.stderr, data);
}

/** Exits without waiting for idle connections. */
export async function exitAfterFlush(exitCode: number): Promise<never> {
  process.exitCode = exitCode;
  await Promise.all(pendingWrites);
  process.exit();
}
