// The conditions of a query, as the user adds and removes them.

import { fill, h } from "../lib/dom.js";
import { field, form, select } from "./widgets.js";

const comparison = (operator) => (value) => ({ operator, value });

// Each test's label, and a function from the typed value to a condition for `POST /query`.
const TESTS = {
  "is": comparison("="),
  "is not": comparison("!="),
  "contains": (value) => ({ operator: "ilike", value: `%${value.replace(/[\\%_]/g, "\\$&")}%` }),
  "is at least": comparison(">="),
  "is at most": comparison("<="),
  "is above": comparison(">"),
  "is below": comparison("<"),
  "is empty": () => ({ operator: "is_null", value: true }),
  "is not empty": () => ({ operator: "is_null", value: false }),
};
const EXAMPLES = { date: "2025-03-14", timestamptz: "2025-03-14T09:30:00Z", boolean: "true or false" };

/** A filter is {column, test, value}. */
export function filterBar(columns, initial, onChange) {
  const filters = new Set(initial);
  const column = select(columns.map(({ name }) => [name, name]), null, { onchange: updateValueInput });
  const test = select(Object.keys(TESTS).map((name) => [name, name]), null, { onchange: updateValueInput });
  const typed = h("input", { required: true });
  const chips = h("div.row");

  function updateValueInput() {
    typed.disabled = test.value.endsWith("empty");
    typed.placeholder = EXAMPLES[columns[column.selectedIndex].type] ?? "";
  }

  function add() {
    filters.add({ column: column.value, test: test.value, value: typed.disabled ? "" : typed.value });
    typed.value = "";
    drawChips();
    return onChange();
  }

  function drop(filter) {
    filters.delete(filter);
    drawChips();
    column.focus();
    onChange();
  }

  function drawChips() {
    fill(chips, [...filters].map((filter) => {
      const text = `${filter.column} ${filter.test} ${filter.value}`.trim();
      return h("button.chip", { type: "button", "aria-label": `Remove: ${text}`, onclick: () => drop(filter) }, text);
    }));
  }

  updateValueInput();
  drawChips();
  return {
    element: h("div.filters",
      form("Add filter", add, field("Column", column), field("Test", test), field("Value", typed)), chips),
    where: () => [...filters].map((filter) => ({ column: filter.column, ...TESTS[filter.test](filter.value) })),
  };
}
