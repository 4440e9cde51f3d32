// A file's faults, grouped by column and rule.

import { value } from "./cells.js";
import { h } from "./dom.js";
import { table } from "./widgets.js";
import { count } from "./words.js";

export function faultsTable(groups) {
  const example = (each) => h("span.example", h("span", `row ${each.row}:`), value(each.value));
  return table("Faults", [
    { title: "Column", cell: (group) => (group.column == null ? "Whole row" : h("code", group.column)) },
    { title: "Problem", cell: (group) => group.message },
    { title: "Times", numeric: true, cell: (group) => count(group.count) },
    { title: "Examples", cell: (group) => group.examples.map(example) },
  ], groups);
}
