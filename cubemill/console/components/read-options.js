// The options that say how a file is written, and the buttons that resolve an ambiguous date or number.

import { h } from "../lib/dom.js";
import { dayName } from "../lib/format.js";
import { button, field, notice, row } from "./widgets.js";

// Each option with an example. They keep the API's names, because its error messages use them.
const OPTIONS = {
  date_format: "%d/%m/%Y",
  decimal: ", or .",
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
  return {
    element: h("details",
      h("summary", "Reading options"),
      h("div.options", [...inputs].map(([name, input]) => field(name, input))),
      h("label.check", force, "force: load it even if it repeats an earlier file"),
    ),
    values: () => ({
      ...Object.fromEntries([...inputs].map(([name, input]) => [name, input.value])),
      force: force.checked || null,
    }),
    resolve({ option, value }) {
      inputs.get(option).value = value;
      return onchange();
    },
    clear() {
      for (const input of inputs.values()) input.value = "";
      force.checked = false;
    },
  };
}

// "3 Apr 2025" and "4 Mar 2025" are easier to tell apart than 2025-04-03 and 2025-03-04.
const withMonthName = (reading) =>
  reading.replace(/^\d{4}-\d\d-\d\d$/, (day) => `${dayName(day)} ${day.slice(0, 4)}`);

/** A button for each reading. None is the default, because only the sender knows which is meant. */
export function ambiguityNotice(message, choices, resolve) {
  const choice = (each) =>
    button([withMonthName(each.reading), h("code", `${each.option} ${each.value}`)], () => resolve(each));
  return notice("warn", h("div.stack", h("strong", "Which is meant?"), h("div", message), row(choices.map(choice))));
}
