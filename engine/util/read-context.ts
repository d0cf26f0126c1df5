// Identifies the namespace that a read is for, in code that a client library calls back.
import { AsyncLocalStorage } from "node:async_hooks";

const readingNamespace = new AsyncLocalStorage<string>({ defaultValue: "" });

/** Attributes `work`, and the asynchronous calls that it starts, to `namespace`. */
export function runInNamespace<T>(namespace: string, work: () => T): T {
  return readingNamespace.run(namespace, work);
}

/** Empty outside `runInNamespace`. */
export function getReadingNamespace(): string {
  return readingNamespace.getStore() ?? "";
}
