// Requests to the public API. Paths are relative, so the console works under any prefix.

import { h } from "./dom.js";
import { parseExactly } from "./json.js";

const TOKEN = "cubemill token";

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => sessionStorage.setItem(TOKEN, value),
  forget: () => sessionStorage.removeItem(TOKEN),
};

/** Fires "refused" when the service stops accepting the token. */
export const tokenEvents = new EventTarget();

export const get = (path, query) => call("GET", withQuery(path, query));
export const post = (path, body) => call("POST", path, body);
export const put = (path, body) => call("PUT", path, body);
export const remove = (path, query) => call("DELETE", withQuery(path, query));

/** Every item of a list that comes in pages, such as "data_sources". */
export async function allOf(list, query, page = 1) {
  const reply = await get(list, { ...query, page });
  return reply.next_page ? [...reply[list], ...(await allOf(list, query, reply.next_page))] : reply[list];
}

export function postFile(path, file, fields, headers) {
  const form = new FormData();
  for (const [name, value] of withValues(fields)) form.append(name, value);
  form.append("file", file);
  return call("POST", path, form, headers);
}

/** Saves a reply as a file, after `prefix`. Waits for the whole reply, so that a cut-off download is never saved. */
export async function download(fileName, path, body, prefix = "") {
  const content = await request(body ? "POST" : "GET", path, body);
  const href = URL.createObjectURL(new Blob([prefix, content], { type: content.type }));
  h("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function withQuery(path, query = {}) {
  const text = String(new URLSearchParams(withValues(query)));
  return text ? `${path}?${text}` : path;
}

const withValues = (fields) => Object.entries(fields).filter(([, value]) => value != null && value !== "");

async function call(method, path, body, headers) {
  const content = await request(method, path, body, headers);
  return parseExactly(await content.text());
}

async function request(method, path, body, givenHeaders) {
  const isForm = body instanceof FormData;
  const headers = { ...givenHeaders };
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  if (body && !isForm) headers["Content-Type"] = "application/json";
  let reply, content;
  try {
    reply = await fetch(path, { method, headers, body: isForm ? body : JSON.stringify(body), cache: "no-store" });
    content = await reply.blob();
  } catch {
    const advice = isForm ? "If the file has been saved since you chose it, choose it again." : "Try again.";
    throw new Error(`The service could not be reached, or its reply was cut short. ${advice}`);
  }
  if (reply.ok) return content;
  const { message, choices, fields } = await refusalOf(reply, content);
  if (reply.status === 401 && path !== "sign-in") tokenEvents.dispatchEvent(new CustomEvent("refused", { detail: message }));
  throw Object.assign(new Error(message), { choices, fields, status: reply.status });
}

async function refusalOf(reply, content) {
  if (!content.type.includes("json")) return { message: `The service answered ${reply.status} ${reply.statusText}` };
  const { message, choices, fields } = JSON.parse(await content.text());
  if (Array.isArray(message)) return { message: message.map(faultInWords).join("; ") };
  return { message, choices, fields };
}

const faultInWords = ({ instancePath, message }) => `${instancePath.slice(1).replaceAll("/", ".")} ${message}`.trim();
