// The options that say how a file is written, and the buttons that resolve an ambiguous date or number.

import { h } from "../lib/dom.js";
import { button, field, notice, row } from "./widgets.js";

// Each option with an example. They keep the API's names, because its error messages use them.
const OPTIONS = {
  date_format: "%d/%m/%Y",
  decimal: ", or .",
  percent: "points, or fraction",
  encoding: "cp1252",
  delimiter: ";",
  quote: "none",
  timezone: "Asia/Kolkata",
  null_values: "NA,-",
  header_row: "3",
  data_row: "5",
  sheet: "March, or *",
  member: "north.csv, or *",
  record_path: "data.rows",
  columns: '{"UDISE": "school_id"}',
  max_invalid: "0.05",
};

export function readOptions(onchange) {
  const inputs = new Map(
    Object.entries(OPTIONS).map(([name, example]) => [name, h("input", { placeholder: `e.g. ${example}`, onchange })]),
  );
  const force = h("input", { type: "checkbox", onchange });
  let answers = {}; // the options of chosen answers that have no field here
  return {
    element: h("details",
      h("summary", "Reading options"),
      h("div.options", [...inputs].map(([name, input]) => field(name, input))),
      h("label.check", force, "force: load it even if it repeats an earlier file, or blanks stored values"),
    ),
    values: () => ({
      ...Object.fromEntries([...inputs].map(([name, input]) => [name, input.value])),
      force: force.checked || null,
      ...answers,
    }),
    resolve({ options }) {
      for (const [name, value] of Object.entries(options)) {
        if (inputs.has(name)) inputs.get(name).value = value;
        else if (name === "force") force.checked = true;
        else answers[name] = value;
      }
      return onchange();
    },
    clear() {
      for (const input of inputs.values()) input.value = "";
      force.checked = false;
      answers = {};
    },
  };
}

/** A button for each answer. None is the default, because only the sender knows which is meant. */
export function ambiguityNotice(message, choices, resolve) {
  const buttons = choices.map((choice) => button(choice.label, () => resolve(choice)));
  return notice("warn", h("div.stack", h("strong", "Which is meant?"), h("div", message), row(buttons)));
}
