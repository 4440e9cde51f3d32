// The filters of a view, as the user adds and removes them, and the dimensions in which its rows are looked up.

import { fill, h } from "../lib/dom.js";
import { OWN_CONDITION, filterInWords, takesList, takesValue, testsFor } from "../lib/filters.js";
import { conditionOf, namesOf } from "../lib/view.js";
import { optionsOf } from "./controls.js";
import { field, form, select } from "./widgets.js";

const EXAMPLES = { date: "2025-03-14 or 2025-03", timestamptz: "2025-03-14 09:30 or 2025-03", boolean: "yes or no" };

/** `filters` is changed in place. */
export function filterBar(columns, filters, onChange) {
  const column = select([...optionsOf(namesOf(columns)), ["", "The whole row"]], null, { onchange: listTests });
  const test = h("select", { onchange: updateValueInput });
  const typed = h("input", { required: true, autocomplete: "off" });
  const chips = h("div.row");
  const type = () => columns[column.selectedIndex]?.type;

  function listTests() {
    const tests = column.value ? testsFor(type()) : [OWN_CONDITION];
    fill(test, [...select(optionsOf(tests)).options]);
    test.selectedIndex = 0;
    updateValueInput();
  }

  function updateValueInput() {
    typed.disabled = !takesValue(test.value);
    if (!column.value) typed.placeholder = "e.g. present < enrolled";
    else typed.placeholder = takesList(test.value) ? "values, with commas" : (EXAMPLES[type()] ?? "");
  }

  function add() {
    const filter = { column: column.value, test: test.value, value: typed.disabled ? undefined : typed.value };
    conditionOf(filter, columns); // throws if the value does not suit the column
    filters.push(filter);
    typed.value = "";
    drawChips();
    return onChange();
  }

  function drop(filter) {
    filters.splice(filters.indexOf(filter), 1);
    drawChips();
    column.focus();
    onChange();
  }

  function drawChips() {
    fill(chips, filters.map((filter) => {
      const text = filterInWords(filter);
      return h("button.chip", { type: "button", "aria-label": `Remove: ${text}`, onclick: () => drop(filter) }, text);
    }));
  }

  listTests();
  drawChips();
  const controls = [field("Column", column), field("Test", test), field("Value", typed)];
  return h("div.filters", form("Add filter", add, controls), chips);
}

/** A tick box for each join that is made or could be. `joins` is changed in place. */
export function joinBoxes(joins, possible, onChange) {
  const box = (join) => {
    const onchange = () => {
      if (joins.includes(join)) joins.splice(joins.indexOf(join), 1);
      else joins.push(join);
      onChange();
    };
    const checked = joins.includes(join);
    const input = h("input", { type: "checkbox", id: `join ${join.dimension}`, checked, onchange });
    return h("label.check", input, `Add the columns of ${join.dimension}`);
  };
  const all = [...joins, ...possible].sort((one, other) => one.dimension.localeCompare(other.dimension));
  return all.length > 0 && h("div.row.joins", all.map(box));
}
