import type { Readable } from "node:stream";
import { TriggerError } from "../util/errors.ts";

/**
 * Destroys a socket when a response is too large or makes the client's parser throw. ioredis, pg, mysql2 and
 * @platformatic/kafka have no option for either: they buffer any size and parse in a `data` listener, where an
 * exception would end the process. Only a wrapper around `emit` can catch it.
 */
export class ResponseSizeLimiter {
  #byteCount = 0;

  constructor(
    private readonly endpoint: string,
    private readonly maxMiB: number,
  ) {}

  watch(stream: Readable): void {
    const emit = stream.emit.bind(stream) as (event: string | symbol, ...args: unknown[]) => boolean;
    stream.emit = (event: string | symbol, ...args: unknown[]) => {
      if (event !== "data") return emit(event, ...args);
      this.#byteCount += (args[0] as Buffer).length;
      try {
        if (this.#byteCount <= this.maxMiB * 2 ** 20) return emit(event, ...args);
        stream.destroy(new TriggerError("response-too-large", `${this.endpoint} sent more than ${this.maxMiB} MiB`));
      } catch {
        const remediation = "check the port and the TLS settings; Kerberos authentication is not supported";
        stream.destroy(
          new TriggerError("invalid-response", `${this.endpoint} sent an invalid response`, { remediation }),
        );
      }
      return true;
    };
  }

  /** Call after each complete response. */
  reset(): void {
    this.#byteCount = 0;
  }
}
