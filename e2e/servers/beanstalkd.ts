import { connect } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { unpackDebianPackages } from "../harness/process/debian.ts";
import { isListening, LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";

export interface BeanstalkdClient extends Disposable {
  /** Sends a command, and returns the status line of its response. */
  sendCommand(command: string): Promise<string>;
}

export interface Beanstalkd {
  port: number;
  /** A connection that uses and watches only `tube`. Its reserved jobs are released when it is disposed. */
  openTube(tube: string): Promise<BeanstalkdClient>;
}

async function openTube(port: number, tube: string): Promise<BeanstalkdClient> {
  const socket = connect(port, LOOPBACK);
  const lines = createInterface({ input: socket, crlfDelay: Infinity })[Symbol.asyncIterator]();
  async function sendCommand(command: string): Promise<string> {
    socket.write(`${command}\r\n`);
    const status = String((await lines.next()).value);
    if (status.startsWith("RESERVED")) await lines.next();
    return status;
  }
  for (const command of [`use ${tube}`, `watch ${tube}`, "ignore default"]) await sendCommand(command);
  return { sendCommand, [Symbol.dispose]: () => void socket.destroy() };
}

export async function startBeanstalkd(): Promise<Beanstalkd> {
  const [root, port] = [await unpackDebianPackages(["beanstalkd=1.12*"]), await reservePort()];
  const server = startProcess("beanstalkd", [join(root, "usr/bin/beanstalkd"), "-l", LOOPBACK, "-p", `${port}`]);
  await server.waitForReady(() => isListening(port));
  return { port, openTube: (tube) => openTube(port, tube) };
}
