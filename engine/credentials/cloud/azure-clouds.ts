// The addresses of each Azure cloud. Cheap to import.
import process from "node:process";

export type AzureSuffixName = "storage" | "serviceBus";
export type AzureApiName = "prometheus" | "logAnalytics" | "resourceManager" | "appInsights";
type AzureCloud = Record<"authority" | AzureSuffixName, string> & Partial<Record<AzureApiName, string>>;

export const PUBLIC_CLOUD = "AzurePublicCloud";
export const PRIVATE_CLOUD = "Private";

export const AZURE_CLOUDS: Readonly<Record<string, AzureCloud>> = {
  [PUBLIC_CLOUD]: {
    authority: "https://login.microsoftonline.com",
    storage: "core.windows.net",
    serviceBus: "servicebus.windows.net",
    prometheus: "https://prometheus.monitor.azure.com",
    logAnalytics: "https://api.loganalytics.io",
    resourceManager: "https://management.azure.com",
    appInsights: "https://api.applicationinsights.io",
  },
  AzureUSGovernmentCloud: {
    authority: "https://login.microsoftonline.us",
    storage: "core.usgovcloudapi.net",
    serviceBus: "servicebus.usgovcloudapi.net",
    prometheus: "https://prometheus.monitor.azure.us",
    logAnalytics: "https://api.loganalytics.us",
    resourceManager: "https://management.usgovcloudapi.net",
    appInsights: "https://api.applicationinsights.us",
  },
  AzureChinaCloud: {
    authority: "https://login.chinacloudapi.cn",
    storage: "core.chinacloudapi.cn",
    serviceBus: "servicebus.chinacloudapi.cn",
    prometheus: "https://prometheus.monitor.azure.cn",
    logAnalytics: "https://api.loganalytics.azure.cn",
    resourceManager: "https://management.chinacloudapi.cn",
    appInsights: "https://api.applicationinsights.azure.cn",
  },
  AzureGermanCloud: {
    authority: "https://login.microsoftonline.de",
    storage: "core.cloudapi.de",
    serviceBus: "servicebus.cloudapi.de",
  },
};

export const AZURE_CLOUD_NAMES: readonly string[] = [...Object.keys(AZURE_CLOUDS), PRIVATE_CLOUD];

/** Accepts any case, and KEDA's aliases `AzureCloud` and `AzureUSGovernment`. */
export function parseAzureCloud(input: string): string | undefined {
  const name = input.toLowerCase().replace(/^azurecloud$/, "azurepubliccloud");
  return AZURE_CLOUD_NAMES.find((cloud) => [name, `${name}cloud`].includes(cloud.toLowerCase()));
}

/** The Entra ID server for a client secret. The controller's `AZURE_AUTHORITY_HOST` replaces the public cloud's. */
export function getAzureAuthority(cloud = PUBLIC_CLOUD, activeDirectoryEndpoint?: string): string {
  const selected = cloud === PRIVATE_CLOUD ? activeDirectoryEndpoint : AZURE_CLOUDS[cloud]?.authority;
  const publicAuthority = (AZURE_CLOUDS[PUBLIC_CLOUD] as AzureCloud).authority;
  return (cloud !== PUBLIC_CLOUD && selected) || process.env.AZURE_AUTHORITY_HOST || publicAuthority;
}
