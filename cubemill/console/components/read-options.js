// The form for the options that say how a file is written, and how a sheet laid out for people is reshaped.

import { h } from "../lib/dom.js";
import { OPTIONS } from "../lib/read-options.js";
import { dropDown, listEditor, textBox } from "./controls.js";
import { field } from "./widgets.js";

/** `model` is from `editableOptions`, and is changed in place. */
export function readOptionsForm(model) {
  const example = (text) => ({ placeholder: `e.g. ${text}` });
  const control = ([name, [label, values]]) => {
    if (Array.isArray(values)) return field(label, dropDown(model, name, [["", "Automatic"], ...values]));
    return field(label, textBox(model, name, example(values)));
  };
  const fieldBox = (line) => field("Field", textBox(line, "field"));
  return h("div.stack",
    h("details", h("summary", "Reading options"),
      h("div.stack",
        h("div.options", Object.entries(OPTIONS).map(control)),
        listEditor("Columns that are named differently from their fields", "column", model.columns, (line) => [
          field("Header", textBox(line, "header")),
          field("Field", textBox(line, "field", { placeholder: "none: leave it out" })),
        ]))),
    h("details", h("summary", "Reshaping"),
      h("div.stack",
        field("Fields in which an empty cell repeats the one above",
          textBox(model, "fill_down", example("district, block"))),
        h("fieldset.list", h("legend", "A column for each day or subject, to be turned into rows"),
          h("div.list-line",
            field("Field for the headers", textBox(model.unpivot, "names_to", example("date"))),
            field("Field for the cells", textBox(model.unpivot, "values_to", example("present"))))),
        listEditor("Fields taken from a cell above the header", "title cell", model.cells, (line) =>
          [fieldBox(line), field("Cell", textBox(line, "cell", example("B2")))]),
        listEditor("Fields that the file lacks", "fixed value", model.values, (line) =>
          [fieldBox(line), field("Value", textBox(line, "value"))]),
        listEditor("Words that stand for values", "word", model.map, (line) => [
          fieldBox(line),
          field("Word", textBox(line, "word", example("P"))),
          field("Means", textBox(line, "value")),
        ]))),
  );
}
