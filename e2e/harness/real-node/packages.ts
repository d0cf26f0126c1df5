import { unpackDebianPackages } from "../process/debian.ts";

/** Returns the root directory of the container runtime's and the image builder's files. */
export function unpackNodePackages(): Promise<string> {
  return unpackDebianPackages(["containerd", "runc", "containernetworking-plugins", "buildah", "iproute2", "procps"]);
}
