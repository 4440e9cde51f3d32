// The options that say how a file is written, and the buttons that settle a doubt about it.

import { h } from "./dom.js";
import { button, field, notice, row } from "./widgets.js";
import { dayName } from "./words.js";

// Under the API's names, as its messages use those. Each has an example.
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

export function readingOptions(onchange) {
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
    settle({ option, value }) {
      inputs.get(option).value = value;
      return onchange();
    },
    clear() {
      for (const input of inputs.values()) input.value = "";
      force.checked = false;
    },
  };
}

// With the month's name, as 2025-04-03 beside 2025-03-04 is the same puzzle again.
const spelt = (reading) => reading.replace(/^\d{4}-\d\d-\d\d$/, (day) => `${dayName(day)} ${day.slice(0, 4)}`);

/** Neither reading is favoured: only the sender knows. */
export function doubt(message, choices, settle) {
  const choice = (each) => button([spelt(each.reading), h("code", `${each.option} ${each.value}`)], () => settle(each));
  return notice("warn", h("div.stack", h("strong", "Which is meant?"), h("div", message), row(choices.map(choice))));
}
