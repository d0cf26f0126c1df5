import type { ImageBuilder } from "./versions.ts";

export interface ContainerProvider {
  buildImage: ImageBuilder;
  /** Creates a cluster that has these images and ends with this process. Returns the path of its kubeconfig. */
  createCluster(imageArchives: string[]): Promise<string>;
}
