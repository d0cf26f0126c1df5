export interface Check {
  area: "CRDs" | "controller" | "KEDA" | "webhook" | "certificate" | "objects";
  /** unknown: the user lacks the permission to run the check. */
  result: "ok" | "warning" | "error" | "unknown";
  message: string;
  remedy?: string;
}

type CheckFactory = (result: Check["result"], message: string, remedy?: string) => Check;

export function createCheckFactory(area: Check["area"]): CheckFactory {
  return (result, message, remedy) => ({ area, result, message, remedy });
}
