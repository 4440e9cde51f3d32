// Parsing JSON with every digit and the order of keys kept.
// `JSON.parse` alone rounds 9007199254740993, and moves a key such as "2024" to the front.

const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"(\s*:)?/g;

export const canKeepDigits = "rawJSON" in JSON;

/** A number that would not be written back as it came is kept as its source text. */
export function parseExactly(json) {
  // Only keys that look like integers are reordered, so each key has a "~" in front while it is parsed.
  const withMarkedKeys = json.replace(STRING, (text, colon) => (colon ? `"~${text.slice(1)}` : text));
  return JSON.parse(withMarkedKeys, (_, value, { source }) => {
    if (typeof value === "number") return String(value) === source ? value : JSON.rawJSON(source);
    if (value?.constructor !== Object) return value;
    return inOrder(Object.entries(value).map(([key, member]) => [key.slice(1), member]));
  });
}

/** A read-only object whose keys stay in the given order. */
export const inOrder = (entries) =>
  new Proxy(Object.fromEntries(entries), { ownKeys: () => entries.map(([key]) => key) });

/** Any parsed value, as text. */
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
