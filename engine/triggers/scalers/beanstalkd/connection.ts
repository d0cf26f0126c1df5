// The `stats-tube` command of Beanstalkd's text protocol. Commands are pipelined, and responses arrive in order.
import { connect, type Socket } from "node:net";
import { type Address, formatAddress } from "../../../net/address.ts";
import { getEgressSocketOptions } from "../../../net/egress-policy.ts";
import { toNetworkError } from "../../../net/network-error.ts";
import type { ClosableConnection } from "../../../net/reconnecting-connection.ts";
import { TriggerError } from "../../../util/errors.ts";

/** The longest status line, `OUT_OF_MEMORY\r\n` or `OK <bytes>\r\n`, is shorter. */
const MAX_STATUS_LENGTH = 32;
const SERVER_ERRORS = ["OUT_OF_MEMORY", "INTERNAL_ERROR"];

export class BeanstalkdConnection implements ClosableConnection {
  lastResponseAt = 0;
  readonly #endpoint: string;
  readonly #socket: Socket;
  readonly #pending: PromiseWithResolvers<string | undefined>[] = [];
  #buffer = "";
  #failure: TriggerError | undefined;

  constructor(address: Address, allowLinkLocal: boolean) {
    this.#endpoint = formatAddress(address);
    this.#socket = connect({ ...address, ...getEgressSocketOptions(address.host, allowLinkLocal), noDelay: true })
      .setEncoding("latin1")
      .on("data", (chunk) => this.#receiveData(String(chunk)))
      .on("error", (error) => this.#fail(toNetworkError(this.#endpoint, error)))
      .on("close", () => this.close());
  }

  isOpen(): boolean {
    return !this.#failure;
  }

  close(): void {
    this.#fail(new TriggerError("connection", `the connection to ${this.#endpoint} was closed`));
  }

  /** Resolves to the tube's statistics as YAML, or to undefined if the tube does not exist. */
  readTubeStats(tube: string): Promise<string | undefined> {
    if (this.#failure) return Promise.reject(this.#failure);
    const request = Promise.withResolvers<string | undefined>();
    this.#pending.push(request);
    this.#socket.write(`stats-tube ${tube}\r\n`);
    return request.promise;
  }

  #fail(error: TriggerError): void {
    this.#failure ??= error;
    this.#socket.destroy();
    for (const { reject } of this.#pending.splice(0)) reject(this.#failure);
  }

  #receiveData(chunk: string): void {
    this.#buffer += chunk;
    while (this.#buffer && !this.#failure) {
      const statusEnd = this.#buffer.indexOf("\r\n");
      if (statusEnd < 0 && this.#buffer.length < MAX_STATUS_LENGTH) return;
      const status = this.#buffer.slice(0, Math.max(0, statusEnd));
      // Five digits limit a response to 100 kB.
      const byteCount = /^OK (\d{1,5})$/.exec(status)?.[1];
      if (this.#pending.length === 0 || (!byteCount && status !== "NOT_FOUND")) {
        this.#fail(this.#createResponseError(status));
        return;
      }
      const responseEnd = statusEnd + 2 + (byteCount ? Number(byteCount) + 2 : 0);
      if (this.#buffer.length < responseEnd) return;
      this.lastResponseAt = performance.now();
      this.#pending.shift()?.resolve(byteCount && this.#buffer.slice(statusEnd + 2, responseEnd));
      this.#buffer = this.#buffer.slice(responseEnd);
    }
  }

  #createResponseError(status: string): TriggerError {
    if (SERVER_ERRORS.includes(status)) return new TriggerError("unavailable", `${this.#endpoint} returned ${status}`);
    const message = `invalid response from ${this.#endpoint}: expected the Beanstalkd protocol`;
    return new TriggerError("invalid-response", message, { remediation: "check the port in server" });
  }
}
