// Adding a sink, or changing one.

import { checkedForm, namedField } from "../components/checked-form.js";
import { connectionEditor } from "../components/connection.js";
import { dropDown, textBox, tickBox } from "../components/controls.js";
import { noSpecs } from "../components/no-specs.js";
import { schedulePicker } from "../components/schedule-picker.js";
import { card, heading, hint, link, row } from "../components/widgets.js";
import { post, put } from "../lib/api.js";
import { allSpecs } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { LABELS } from "../lib/setting-labels.js";

const NEW = { sink_type: "folder", sink_config: {}, query: {} };
export const FORMATS = { csv: "CSV", xlsx: "Excel", jsonl: "JSON Lines", parquet: "Parquet" };
const FILE_NAME_ADVICE = "If empty, the table's name. It may hold {date}, {time} and {run_id}.";

/** The form that edits the sink `stored`, or without it adds a new sink. */
export async function sinkForm(stored) {
  const sink = { ...(stored ?? NEW) };
  const [specs, connection] = await Promise.all([allSpecs(), connectionEditor("sink", sink)]);
  const title = stored ? `Edit ${stored.name}` : "Add a sink";
  if (specs.length === 0) return [heading(title), noSpecs()];
  const query = queryEditor(specs, sink.query);
  const when = schedulePicker(["", "On no schedule"], sink.schedule, sink.timezone);

  async function save() {
    const body = {
      ...connection.fields(),
      name: sink.name.trim(),
      description: sink.description?.trim() || null,
      query: query.value(),
      format: sink.format,
      file_name: sink.file_name?.trim() || null,
      schedule: when.rule() || null,
      timezone: when.timezone(),
      after_load: sink.after_load,
      updated_at: sink.updated_at,
    };
    const saved = await (stored ? put(`data_sinks/${stored.id}`, body) : post("data_sinks", body));
    location.hash = `#/sinks/${saved.id}`;
  }

  return [
    heading(title, "Whoever can read that place can read these rows.", link(stored ? `#/sinks/${stored.id}` : "#/sinks", "Cancel")),
    checkedForm({ verb: "Save sink", action: save },
      card("What",
        h("div.fields",
          namedField("name", "Name", textBox(sink, "name", { required: true, maxlength: 255 })),
          namedField("description", "Description", textBox(sink, "description"))),
        query.element),
      card("Where to",
        h("div.fields",
          connection.typeField,
          namedField("format", "Format", dropDown(sink, "format", Object.entries(FORMATS))),
          namedField("file_name", "File name", textBox(sink, "file_name"), FILE_NAME_ADVICE)),
        connection.settings),
      card("Secrets", connection.secrets),
      card("Schedule", when.element, namedField("after_load", LABELS.after_load, tickBox(sink, "after_load")))),
  ];
}

/** Chooses a table, its columns and a condition. Whatever else a stored query has is kept while its table is. */
function queryEditor(specs, stored) {
  const choice = { name: stored.name };
  const tables = [["", "Choose one"], ...specs.map((spec) => [spec.name, `${spec.name} (${spec.kind})`])];
  const details = h("div.stack");
  let query, boxes;

  function show() {
    query = choice.name === stored.name ? { ...stored } : { name: choice.name };
    const spec = specs.find((each) => [each.name, each.id].includes(choice.name));
    const names = new Set([...(query.columns ?? []), ...(spec?.columns ?? []).map((each) => each.name)]);
    const isChosen = (name) => !query.columns?.length || query.columns.includes(name);
    boxes = [...names].map((name) => h("input", { type: "checkbox", value: name, checked: isChosen(name) }));
    const condition = Array.isArray(query.where) && query.where.length > 0
      ? hint(`It keeps the ${counted(query.where.length, "condition")} on its rows that it was made with.`)
      : h("div.fields", namedField("where", "Only rows where", textBox(query, "where", { placeholder: "e.g. grade >= 6" })));
    fill(details, spec && [
      h("fieldset.list", h("legend", "Columns"), row(boxes.map((box) => h("label.check", box, box.value)))),
      condition,
    ]);
  }

  function value() {
    const columns = boxes.filter((box) => box.checked).map((box) => box.value);
    if (columns.length === 0) throw new Error("Choose at least one column.");
    const takesAll = columns.length === boxes.length && !query.columns?.length; // also those that the spec gains later
    return { ...query, columns: takesAll ? undefined : columns, where: query.where || undefined };
  }

  const table = dropDown(choice, "name", tables, { required: true, onchange: show });
  show();
  return { element: [h("div.fields", namedField("query", "Table", table)), details], value };
}
