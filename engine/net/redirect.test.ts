import { expect, test } from "bun:test";
import { buildRedirect } from "./redirect.ts";

const headers = { authorization: "secret", "content-type": "text/plain" };
const request = { url: new URL("http://a.test/"), method: "POST", body: "query", headers };
const getRedirect = (status, location) => buildRedirect(request, { status, headers: { location }, body: "" });

test.each([301, 302, 303])("%d repeats a POST as a GET without its body", (status) => {
  expect(getRedirect(status, "/next").request).toEqual({
    url: new URL("http://a.test/next"),
    method: "GET",
    headers: { authorization: "secret" },
  });
});

test.each([
  ["/next", true],
  ["https://a.test/", true],
  ["https://a.test:8443/", false],
  ["http://a.test:81/", false],
  ["http://sub.a.test/", false],
])("a 307 to %s keeps the body, and keeps credentials: %p", (location, keepsCredentials) => {
  const result = getRedirect(307, location);
  expect(result).toMatchObject({ keepsCredentials, request: { method: "POST", body: "query" } });
  expect("authorization" in result.request.headers).toBe(keepsCredentials);
});

test("a redirect to another scheme is an error", () => {
  expect(() => getRedirect(302, "file:///etc/passwd")).toThrow("not an HTTP URL");
});
