// A spec that is being edited: the flat form that its controls write into, and the document that is made of it.

import { isNumeric } from "./format.js";
import { asText, inOrder, isSame } from "./json.js";
import { editableOptions, givenOptions, isBlank, listOf, withFieldsRenamed } from "./read-options.js";

const SCHEMAS = {
  text: { type: "string" },
  bigint: { type: "integer" },
  numeric: { type: "number" },
  boolean: { type: "boolean" },
  date: { type: "string", format: "date" },
  timestamptz: { type: "string", format: "date-time" },
  jsonb: {},
};
const NUMBER = /^-?(0|[1-9][0-9]*)(\.[0-9]+)?$/;

/** `spec` is a registered spec or an inferred one. Each field remembers its `firstName` and its `schema`. */
export function draftOf(kind, name, spec) {
  const field = ([fieldName, schema]) => ({
    firstName: fieldName,
    name: fieldName,
    schema,
    firstType: spec.columns?.find((column) => column.field === fieldName).type ?? typeOf(schema),
    required: spec.schema.required?.includes(fieldName) ?? false,
    key: spec.key?.includes(fieldName) ?? false,
    minimum: schema.minimum,
    maximum: schema.maximum,
    enum: schema.enum,
    formula: spec.computed?.[fieldName],
    isDropped: false,
  });
  const rule = (given) => ({ severity: "error", ...given, test: given.references ? "references" : "check" });
  return {
    kind,
    name,
    schema: spec.schema,
    keyOrder: spec.key ?? [],
    description: spec.description,
    appendOnly: spec.append_only ?? false,
    fields: Object.entries(spec.schema.properties).map(field).map((each) => ({ ...each, type: each.firstType })),
    rules: (spec.rules ?? []).map(rule),
    read: editableOptions(spec.read),
    expect: { every: "day", ...spec.expect },
  };
}

function typeOf({ type, format }) {
  const nonNullType = String([type].flat().filter((each) => each !== "null"));
  const matches = (name) => SCHEMAS[name].type === nonNullType && SCHEMAS[name].format === format;
  return Object.keys(SCHEMAS).find(matches) ?? "jsonb";
}

/** A fresh draft with all that the user has changed in an earlier one, which began as `pristine`. */
export function withEdits(fresh, edited, pristine) {
  const changes = (mine, first, names) =>
    Object.fromEntries(names.filter((name) => !isSame(mine[name], first[name])).map((name) => [name, mine[name]]));
  const counterpart = (draft, field) => draft.fields.find((each) => each.firstName === field.firstName);
  const keyOf = (draft) => draft.fields.filter((each) => each.key).map((each) => each.firstName);
  const hasOwnKey = !isSame(keyOf(edited), keyOf(pristine));
  const merged = (field) => {
    const [mine, first] = [counterpart(edited, field), counterpart(pristine, field)];
    const key = hasOwnKey ? Boolean(mine?.key) : field.key;
    if (!mine) return { ...field, key };
    const names = ["name", "type", "required", "minimum", "maximum", "enum", "formula", "isDropped"];
    return { ...field, ...changes(mine, first, names), key };
  };
  return {
    ...fresh,
    ...changes(edited, pristine, ["name", "description", "rules", "expect", "appendOnly", "onArrival"]),
    fields: [...fresh.fields.map(merged), ...edited.fields.filter((field) => field.firstName == null)],
  };
}

/** By first name, the new name of each field that has one, and null for each that is dropped. */
export function newNamesOf(draft) {
  const isChanged = (field) => field.firstName != null && (field.isDropped || field.name.trim() !== field.firstName);
  const changed = draft.fields.filter(isChanged);
  return new Map(changed.map((field) => [field.firstName, field.isDropped ? null : field.name.trim()]));
}

/** The keys of a spec's document that the form covers. Throws if a value cannot be what its box asks for. */
export function documentOf(draft) {
  const fields = draft.fields.filter((field) => !field.isDropped && (field.firstName != null || field.name));
  const nameOf = (field) => field.name.trim();
  const repeated = fields.find((field, index) => fields.findIndex((each) => nameOf(each) === nameOf(field)) < index);
  if (repeated) throw new Error(`Two fields are called ${nameOf(repeated)}.`);
  const keyOrder = [...draft.keyOrder, ...fields.map((field) => field.firstName)];
  const place = (field) => keyOrder.indexOf(field.firstName);
  const computed = fields.filter((field) => field.formula);
  return {
    schema: {
      ...draft.schema,
      properties: inOrder(fields.map((field) => [nameOf(field), schemaOf(field)])),
      required: fields.filter((field) => field.required).map(nameOf),
    },
    key: fields.filter((field) => field.key).sort((one, other) => place(one) - place(other)).map(nameOf),
    append_only: draft.kind === "event" && draft.appendOnly && !fields.some((field) => field.key),
    computed: Object.fromEntries(computed.map((field) => [nameOf(field), field.formula])),
    rules: draft.rules.filter((rule) => rule[rule.test]).map(ruleOf),
    read: givenOptions(withFieldsRenamed(draft.read, newNamesOf(draft))),
    expect: draft.expect.from ? expectOf(draft.expect) : null,
    description: draft.description || null,
  };
}

function schemaOf(field) {
  const base = withType(field);
  if (typeof base === "boolean") return base;
  const number = (given) => {
    if (typeof given !== "string") return given;
    if (NUMBER.test(given.trim())) return JSON.rawJSON(given.trim());
    throw new Error(`${field.name} is a number, so '${given}' cannot be a limit or a value of it.`);
  };
  const limit = (given) => (isNumeric(field) && !isBlank(given) ? number(given) : undefined);
  const isUntouched = field.enum === field.schema?.enum && field.type === field.firstType;
  const allowed = isUntouched ? field.enum : listOf(field.enum).map(isNumeric(field) ? number : asText);
  return {
    ...base,
    minimum: limit(field.minimum),
    maximum: limit(field.maximum),
    enum: allowed?.length ? allowed : undefined,
  };
}

/** The field's first schema, as far as it suits the type that the field has now. */
function withType({ type, firstType, schema }) {
  if (type === firstType) return schema;
  const kept = isNumeric({ type }) && isNumeric({ type: firstType }) ? schema : {};
  const result = { title: schema?.title, description: schema?.description, ...kept, ...SCHEMAS[type] };
  const allowsNull = result.type != null && [schema?.type].flat().includes("null");
  return allowsNull ? { ...result, type: [result.type, "null"] } : result;
}

function ruleOf({ test, check, references, using, as_of, message, severity }) {
  const condition = test === "check" ? { check } : { references, using: listOf(using), as_of: as_of || undefined };
  return { ...condition, message: message || undefined, severity };
}

function expectOf({ using, ...others }) {
  return { ...Object.fromEntries(Object.entries(others).filter(([, value]) => !isBlank(value))), using: listOf(using) };
}
