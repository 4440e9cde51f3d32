// What a file did, or would do, to a table with a key.

import { h } from "../lib/dom.js";
import { value } from "./cells.js";
import { card, figure, hint, table } from "./widgets.js";

export const keyCounts = (report) =>
  report.new_row_count != null && h("div.figures",
    figure("New rows", report.new_row_count, "their key was not stored"),
    figure("Replaced rows", report.replaced_row_count, "stored under the same key"),
    figure("Repeated keys", report.repeated_key_count, "a later row wins", "bad"));

export function repeatedKeys(repeated) {
  if (repeated.length === 0) return null;
  const keyColumn = (field) => ({ title: field, cell: ({ key }) => value(key[field]) });
  const columns = [{ title: "Rows", cell: ({ rows }) => rows.join(", ") }, ...Object.keys(repeated[0].key).map(keyColumn)];
  return card(["Rows with one key", hint("Only the last of them is kept")], table("Rows with one key", columns, repeated));
}
