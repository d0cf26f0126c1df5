// Whether a session request or a node's slot belongs to a trigger. Pure.
import { isDeepStrictEqual } from "node:util";
import type { GridValues } from "./parameters.ts";

export type Capabilities = Record<string, unknown>;

const DOWNLOADS = "se:downloadsEnabled";
/** Selenium's own slot matcher ignores these vendors' capabilities. */
const VENDOR_CAPABILITY = /^(goog|moz|ms|se):/;

/** The versions of a family match each other, and do not match the family's own name. */
const PLATFORM_GROUPS = [
  /^(xp|winnt|windows[ _]nt|win(7|8|8\.1|10|11)|windows (vista|7|8|8\.1|10|11|server 20(03|08|12)))$/,
  /^(mac|darwin|macos|(mac )?os x)$/,
  /^((os x|macos) (10\.(6|8|9|1[0-5])|1[1-5]\.0)|snow leopard|mountain lion|mavericks|yosemite|el capitan|(high )?sierra|mojave|catalina|big sur|monterey|ventura|sonoma|sequoia)$/,
  /^(linux|bsd|solaris)$/,
  /^(android|dalvik)$/,
  /^(any|)$/,
];

function getText(capabilities: Capabilities, name: string): string {
  const value = capabilities[name];
  return typeof value === "string" ? value : "";
}

function getPlatformGroup(name: string): RegExp | string {
  return PLATFORM_GROUPS.find((pattern) => pattern.test(name.toLowerCase())) ?? name.toLowerCase();
}

function matchesBrowser(candidate: Capabilities, names: string[], values: GridValues): boolean {
  const { browserVersion = "", platformName = "", capabilities = {} } = values;
  const version = getText(candidate, "browserVersion");
  return (
    names.some((name) => name.toLowerCase() === getText(candidate, "browserName").toLowerCase()) &&
    (version ? browserVersion.startsWith(version) : !browserVersion) &&
    getPlatformGroup(platformName) === getPlatformGroup(getText(candidate, "platformName")) &&
    (candidate[DOWNLOADS] !== true || values.enableManagedDownloads || capabilities[DOWNLOADS] === true) &&
    Object.entries(capabilities).every(
      ([name, value]) => VENDOR_CAPABILITY.test(name) || isDeepStrictEqual(candidate[name], value),
    )
  );
}

export function matchesRequest(request: Capabilities, values: GridValues): boolean {
  return matchesBrowser(request, [values.browserName ?? ""], values);
}

export function matchesStereotype(stereotype: Capabilities, values: GridValues): boolean {
  const { browserName = "", sessionBrowserName = browserName } = values;
  return matchesBrowser(stereotype, [browserName, sessionBrowserName], values);
}
