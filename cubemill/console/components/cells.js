// Showing stored values.

import { h } from "../lib/dom.js";
import { asText } from "../lib/json.js";

// Given text, it rounds the exact decimal.
const ROUNDED = new Intl.NumberFormat("en", {
  maximumFractionDigits: 2, maximumSignificantDigits: 3, roundingPriority: "morePrecision", useGrouping: false,
});
const LONG_FRACTION = /\.[0-9]{10}/;

/** A null is an empty element that the style sheet marks, so that it cannot be mistaken for text such as "null". */
export const value = (content) =>
  content == null ? h("span.blank", { role: "img", "aria-label": "no value" }) : h("bdi.value", asText(content));

/** A column's value as text, or null. Times are in `zone`, and quotients are rounded if the table `isComputed`. */
export function cellText(content, { type }, { zone, isComputed }) {
  if (content == null) return null;
  const text = asText(content);
  if (type === "boolean") return content ? "yes" : "no";
  if (type === "timestamptz") return localTime(text, zone);
  return isComputed && type === "numeric" && LONG_FRACTION.test(text) ? ROUNDED.format(text) : text;
}

/** The same as an element, which gives the stored value when it is pointed at. */
export function cell(content, column, style) {
  const element = value(cellText(content, column, style));
  const isAsStored = content == null || column.type === "boolean" || element.textContent === asText(content);
  if (!isAsStored) element.title = asText(content);
  return element;
}

/** Sweden writes times as ISO 8601 does, which is how a filter takes them. */
function localTime(time, timeZone) {
  const [fraction = ""] = time.match(/\.[0-9]+/) ?? [];
  return new Date(time).toLocaleString("sv-SE", { timeZone }) + fraction;
}

/** Why a cell or a row is rejected. */
export const reasonList = (reasons) => reasons.map((text) => h("span.reason", text));
