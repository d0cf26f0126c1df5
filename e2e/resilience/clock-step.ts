// Preloaded into a controller: steps Date.now back by an hour when the first Job is created.
import https from "node:https";

const STEP_MS = 3_600_000;
const getSystemTime = Date.now;
const sendRequest = https.request;

https.request = ((url: string, options: https.RequestOptions, onResponse: () => void) => {
  if (options.method === "POST" && url.endsWith("/jobs")) {
    Date.now = (): number => getSystemTime() - STEP_MS;
    console.error(JSON.stringify({ msg: "stepped the clock" }));
  }
  return sendRequest(url, options, onResponse);
}) as typeof https.request;
