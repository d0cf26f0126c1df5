// Declares an HTTP trigger that `defineHttpTrigger` cannot: one with several origins, state or in-flight work.
import {
  defineTrigger,
  type Parameters,
  type ScalerContext,
  type TriggerDeclaration,
  type TriggerDefinition,
  type Values,
} from "../definition.ts";
import type { ServiceConnection, ServiceReader } from "./http-service.ts";

export function defineHttpServiceTrigger<const P extends Parameters>({
  getConnection,
  createReader,
  ...declaration
}: TriggerDeclaration<P> & {
  getConnection(values: Values<P>, context: ScalerContext): ServiceConnection;
  /** Called once for each scaler. Imports its module, so that the definition stays cheap to load. */
  createReader(values: Values<P>, context: ScalerContext): Promise<ServiceReader>;
}): TriggerDefinition {
  return defineTrigger<P>({
    ...declaration,
    async createScaler(values, context) {
      const { createHttpServiceScaler } = await import("./http-service-scaler.ts");
      return createHttpServiceScaler(getConnection(values, context), context, await createReader(values, context));
    },
  });
}
