// A spec inferred from a file, to adjust and register.

import { post, postFile } from "../lib/api.js";
import { KINDS } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { TYPE_NAMES, capitalised, counted } from "../lib/format.js";
import { inOrder } from "../lib/json.js";
import { ambiguityNotice } from "./read-options.js";
import { card, field, form, hint, notes, select, table } from "./widgets.js";

const AMBIGUITY_MESSAGE = "Some cells can be read in two ways. Until you choose, their column is text.";
const SCHEMAS = {
  text: { type: "string" },
  bigint: { type: "integer" },
  numeric: { type: "number" },
  boolean: { type: "boolean" },
  date: { type: "string", format: "date" },
  timestamptz: { type: "string", format: "date-time" },
  jsonb: {},
};

export async function inferredSpecForm(file, options, onRegistered) {
  const inferred = await postFile("spec/infer", file, options.values());
  const { event_name: suggestedName, key = [], ...spec } = inferred.spec;
  const name = h("input", { value: suggestedName, required: true });
  const kind = select(["event", "dimension"].map((each) => [each, `${capitalised(each)}: ${KINDS[each]}`]));
  const onArrival = h("input", { type: "checkbox" });
  const fields = Object.entries(spec.schema.properties).map(([each, schema]) =>
    controlsFor(each, schema, spec.schema.required.includes(each), key.includes(each)));

  async function register() {
    const ticked = (box) => fields.filter((each) => each[box].checked).map((each) => each.name);
    const properties = inOrder(fields.map((each) => [each.name, each.schema()]));
    const reply = await post(`spec/${kind.value}`, {
      [`${kind.value}_name`]: name.value.trim(),
      ...spec,
      schema: { ...spec.schema, properties, required: ticked("required") },
      ...(ticked("key").length > 0 && { key: ticked("key") }),
      ...(onArrival.checked && { schedule: "@arrival" }),
    });
    await onRegistered(reply[`${kind.value}_name`]);
  }

  return [
    inferred.choices.length > 0 && ambiguityNotice(AMBIGUITY_MESSAGE, inferred.choices, options.resolve),
    card(["New spec", hint(`Inferred from ${counted(inferred.total_data_count, "row")}`)],
      notes(inferred.notes),
      form("Create spec", register,
        h("div.halves", field("Name", name), field("Kind", kind)),
        table("Fields", [
          { title: "Field", cell: (each) => h("code", each.name) },
          { title: "Type", cell: (each) => each.type },
          { title: "Required", cell: (each) => each.required },
          { title: "Key", cell: (each) => each.key },
        ], fields),
        hint("With a key, a row that is sent again replaces the earlier one. The key cannot be changed later."),
        h("label.check", onArrival, "Load files as they arrive"),
      ),
    ),
  ];
}

function controlsFor(name, inferred, isRequired, isInKey) {
  const type = select(Object.entries(TYPE_NAMES), typeOf(inferred), { "aria-label": `Type of ${name}` });
  const box = (label, checked) => h("input", { type: "checkbox", checked, "aria-label": `${name} ${label}` });
  return {
    name,
    type,
    required: box("is required", isRequired),
    key: box("is in the key", isInKey),
    schema: () => (type.value === typeOf(inferred) ? inferred : SCHEMAS[type.value]),
  };
}

function typeOf({ type, format }) {
  const nonNullType = String([type].flat().filter((each) => each !== "null"));
  const isSame = (name) => SCHEMAS[name].type === nonNullType && SCHEMAS[name].format === format;
  return Object.keys(SCHEMAS).find(isSame) ?? "jsonb";
}
