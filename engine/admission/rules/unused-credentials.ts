// Warns of each credential in a TriggerAuthentication that the trigger would never send.
import type { Trigger } from "../../api/common.ts";
import type { ScalableObject } from "../../api/scalable.ts";
import type { AuthenticationSpec } from "../../api/trigger-authentication.ts";
import defer * as providers from "../../credentials/providers/registry.ts";
import type { TriggerDefinition } from "../../triggers/definition.ts";
import { getOwnerSettings } from "../../triggers/owner-settings.ts";
import { getSources, listUnusedCredentials } from "../../triggers/parse.ts";
import { describeUnsupportedIdentity, findTrigger } from "../../triggers/registry.ts";
import { findClosestMatch } from "../../util/closest-match.ts";
import { sanitizeForMessage } from "../finding.ts";
import { getNames } from "./trigger-keys.ts";

const CREDENTIAL_NAME = /(password|secret|token|key|cert|credentials)$/i;
const OAUTH2_PARAMETERS = ["oauthTokenURI", "clientID", "clientSecret"];

function listAuthNames(definition: TriggerDefinition | undefined): string[] {
  return Object.entries(definition?.parameters ?? {}).flatMap(([name, parameter]) =>
    getSources(parameter).includes("auth") ? getNames(name, parameter) : [],
  );
}

/** Each message continues a sentence whose subject is the TriggerAuthentication. */
export function describeUnusedCredentials(
  object: ScalableObject,
  trigger: Trigger,
  spec: AuthenticationSpec,
): string[] {
  const definition = findTrigger(trigger.type);
  if (!definition) return [];
  const { oauth2, ...otherProviders } = spec;
  const listed = providers.listParameters(otherProviders);
  if (!listed) return [];
  const provided = [...listed, ...(oauth2 ? OAUTH2_PARAMETERS : [])];
  const messages = listUnusedCredentials(definition, trigger, getOwnerSettings(object), provided).map(
    ({ name, reason }) => `gives ${name}, which is not sent: ${reason}`,
  );

  // A credential that another trigger of the object reads is intended for that trigger.
  const sharingTypes = new Set(
    object.spec.triggers.flatMap(({ type, authenticationRef }) =>
      authenticationRef?.name === trigger.authenticationRef?.name ? [type] : [],
    ),
  );
  const sharingDefinitions = [...sharingTypes].map(findTrigger);
  if (sharingDefinitions.includes(undefined)) return messages;
  const readNames = new Set(sharingDefinitions.flatMap(listAuthNames));
  const absentNames = listAuthNames(definition).filter((name) => !provided.includes(name));
  for (const name of provided.filter((item) => CREDENTIAL_NAME.test(item) && !readNames.has(item))) {
    const match = findClosestMatch(name, absentNames);
    // The rule for missing parameters reports these misspellings.
    if (match && (match.toLowerCase() === name.toLowerCase() || definition.parameters[match]?.required)) continue;
    const advice = match ? `; did you mean ${match}?` : "";
    messages.push(`gives ${sanitizeForMessage(name)}, which the ${trigger.type} trigger never sends${advice}`);
  }
  const provider = spec.podIdentity?.provider ?? "none";
  const isIdentityUsed = sharingDefinitions.some((item) => item?.identities?.includes(provider));
  if (provider !== "none" && !isIdentityUsed && !describeUnsupportedIdentity(trigger.type, provider)) {
    messages.push(`gives podIdentity.provider ${provider}, which the ${trigger.type} trigger never uses`);
  }
  return messages;
}
