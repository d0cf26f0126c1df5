import { parseAddress } from "../../../net/address.ts";
import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { param } from "../../parameters/param.ts";
import { checkPair, tlsParameters } from "../../parameters/tls-parameters.ts";
import { defineParameterType } from "../../parameters/types.ts";

const grpcAddress = defineParameterType("host:port, with no scheme but dns:///", (input) =>
  parseAddress(input.replace(/^(dns|passthrough):\/\/\/|^dns:(?!\d+$)/, ""), 443),
);

function defineExternalTrigger(type: string, doc: string): TriggerDefinition {
  return defineTrigger({
    type,
    doc: `${doc} All metadata is passed to the scaler, with each \`…FromEnv\` key's value resolved.`,
    example: { metadata: { scalerAddress: "scaler.shop.svc:6000" } },
    openMetadata: true,
    parameters: {
      scalerAddress: param.custom(grpcAddress, "The scaler's gRPC address.", { required: true }),
      enableTLS: param.boolean("Connect with TLS. `caCert`, or a client certificate with its key, implies it.", {
        default: "false",
      }),
      unsafeSsl: tlsParameters.unsafeSsl,
      caCert: tlsParameters.ca,
      tlsClientCert: tlsParameters.cert,
      tlsClientKey: tlsParameters.key,
    },

    validate(_, validation) {
      // KEDA connects without a client certificate unless it has both parameters.
      const report: typeof validation.report = (_severity, location, message) =>
        validation.report("warning", location, `${message}, so no client certificate is sent`);
      checkPair({ ...validation, report }, "tlsClientCert", "tlsClientKey");
    },

    // Each sample has its own target and activity.
    getMetricSpec: () => ({ name: type, target: 1, description: "the external scaler" }),

    async createScaler(values, context) {
      const {
        scalerAddress: address,
        enableTLS,
        unsafeSsl,
        caCert: ca,
        tlsClientCert: cert,
        tlsClientKey: key,
      } = values;
      const { createExternalScaler, createExternalPushScaler } = await import("./scaler.ts");
      const keyPair = cert && key ? { cert, key } : undefined;
      const tls = enableTLS || ca || keyPair ? { ca, ...keyPair, unsafeSsl } : undefined;
      const createScaler = type === "external" ? createExternalScaler : createExternalPushScaler;
      return createScaler({ address, tls, allowLinkLocal: context.allowLinkLocal }, context);
    },
  });
}

export const external: TriggerDefinition = defineExternalTrigger(
  "external",
  "Scales on the metrics of a gRPC server that implements KEDA's external scaler protocol.",
);
export const externalPush: TriggerDefinition = defineExternalTrigger(
  "external-push",
  "As `external`, and activates the workload as soon as the scaler pushes that it is active.",
);
