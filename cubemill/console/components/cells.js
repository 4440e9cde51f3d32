// Showing stored values.

import { h } from "../lib/dom.js";
import { asText } from "../lib/json.js";

/** A null is an empty element that the style sheet marks, so that it cannot be mistaken for text such as "null". */
export const value = (content) =>
  content == null ? h("span.blank", { role: "img", "aria-label": "no value" }) : h("bdi.value", asText(content));

/** Why a cell or a row is rejected. */
export const reasonList = (reasons) => reasons.map((text) => h("span.reason", text));
