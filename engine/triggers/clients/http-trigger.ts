// Declares a trigger that reads over HTTP. Cheap to import: the client loads when the first scaler is created.
import {
  defineTrigger,
  type MetricSample,
  type Parameters,
  type ScalerContext,
  type TriggerDeclaration,
  type TriggerDefinition,
  type Values,
} from "../definition.ts";
import type { HttpConnection, HttpSession } from "./http-session.ts";

export function defineHttpTrigger<const P extends Parameters>(
  declaration: TriggerDeclaration<P> & {
    getConnection(values: Values<P>, context: ScalerContext): HttpConnection;
    read(http: HttpSession, values: Values<P>): Promise<MetricSample>;
  },
): TriggerDefinition {
  const { getConnection, read, ...common } = declaration;
  return defineTrigger<P>({
    ...common,
    async createScaler(values, context) {
      const { createHttpScaler } = await import("./http-scaler.ts");
      return createHttpScaler(getConnection(values, context), context, (http) => read(http, values));
    },
  });
}
