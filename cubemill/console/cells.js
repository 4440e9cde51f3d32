// Showing stored values.

import { h } from "./dom.js";
import { asText } from "./json.js";

/** No value is drawn by the style sheet, so that it cannot be taken for any text. */
export const value = (content) =>
  content == null ? h("span.blank", { role: "img", "aria-label": "no value" }) : h("bdi.value", asText(content));
