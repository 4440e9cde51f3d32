// The controls for a spec that is sent rows: its fields, its rules, and who must report. They write into a draft.

import { fill, h } from "../lib/dom.js";
import { TYPE_NAMES } from "../lib/format.js";
import { announceChange, dropDown, listEditor, optionsOf, textBox, tickBox } from "./controls.js";
import { field, hint, row, table } from "./widgets.js";

const TESTS = [["check", "A condition holds"], ["references", "It is in a dimension"]];
const SEVERITIES = [["error", "Reject the row"], ["warn", "Load it, with a warning"]];
const PERIODS = ["day", "week", "month", "quarter", "year"];
const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

/** `specs` are the registered specs, among which are the dimensions that rules may name. */
export function specForm(draft, specs) {
  const dimensions = optionsOf(specs.filter((spec) => spec.kind === "dimension").map((spec) => spec.name));
  return [
    fieldsEditor(draft.fields),
    hint("With a key, a row that is sent again replaces the earlier one. Without one, every row is added."),
    draft.kind === "event" && h("label.check", tickBox(draft, "appendOnly"),
      "Every file holds new rows: with no key, add them even if they repeat stored rows"),
    h("details", { open: draft.rules.length > 0 }, h("summary", "Rules"),
      listEditor("What must be true of each row", "rule", draft.rules, (rule, redraw) =>
        ruleControls(rule, dimensions, redraw))),
    draft.kind === "event" && dimensions.length > 0 && expectControls(draft.expect, dimensions),
  ];
}

function fieldsEditor(fields) {
  const place = h("div.fields-editor");
  const called = (each) => each.firstName ?? `field ${fields.indexOf(each) + 1}`;
  const label = (each, what) => ({ "aria-label": `${what} of ${called(each)}` });
  const text = (title, name, size) => ({ title, cell: (each) => textBox(each, name, { ...label(each, title), size }) });
  const tick = (title, name, words) =>
    ({ title, cell: (each) => tickBox(each, name, { "aria-label": `${called(each)} ${words}` }) });
  const draw = () => fill(place, table("Fields", [
    text("Name", "name", 13),
    { title: "Type", cell: (each) => dropDown(each, "type", Object.entries(TYPE_NAMES), label(each, "Type")) },
    tick("Required", "required", "is required"),
    tick("Key", "key", "is in the key"),
    text("Minimum", "minimum", 3),
    text("Maximum", "maximum", 3),
    text("Allowed values", "enum", 8),
    text("Formula", "formula", 10),
    tick("Remove", "isDropped", "is removed"),
  ], fields));

  function add() {
    fields.push({ name: "" });
    draw();
    place.querySelector("tbody tr:last-child input").focus();
    announceChange(place);
  }

  draw();
  return [place, row(h("button.button", { type: "button", onclick: add }, "Add a field"))];
}

function ruleControls(rule, dimensions, redraw) {
  return [
    field("Test", dropDown(rule, "test", dimensions.length ? TESTS : TESTS.slice(0, 1), { onchange: redraw })),
    rule.test === "check"
      ? field("Condition", textBox(rule, "check", { placeholder: "e.g. present <= enrolled" }))
      : [field("Dimension", dropDown(rule, "references", dimensions)), matchedBy(rule), asOf(rule)],
    field("Message", textBox(rule, "message", { placeholder: "optional" })),
    field("If not", dropDown(rule, "severity", SEVERITIES)),
  ];
}

const asOf = (rule) => field("On the day in", textBox(rule, "as_of", { placeholder: "its date" }));
const matchedBy = (model) => field("Matched by", textBox(model, "using", { placeholder: "its key" }));

function expectControls(expect, dimensions) {
  const isDue = WEEKDAYS.map((_, index) => expect.weekdays?.includes(index + 1) ?? true);
  const onchange = () => {
    expect.weekdays = isDue.flatMap((due, index) => (due ? [index + 1] : []));
  };
  return h("details", { open: Boolean(expect.from) }, h("summary", "Who must report"),
    h("div.stack",
      h("div.list-line",
        field("Each row of", dropDown(expect, "from", [["", "Nobody must"], ...dimensions])),
        matchedBy(expect),
        field("Every", dropDown(expect, "every", optionsOf(PERIODS))),
        field("Since", textBox(expect, "since", { type: "date" })),
        field("Holidays are in", dropDown(expect, "except", [["", "No list"], ...dimensions]))),
      h("div.row", { role: "group", "aria-label": "Days on which reports are due", onchange },
        WEEKDAYS.map((day, index) => h("label.check", tickBox(isDue, index), day)))));
}
