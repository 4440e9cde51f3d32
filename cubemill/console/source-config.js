// The part of a source's form that depends on its type: settings, and secrets that can be written but not read.

import { fill, h } from "./dom.js";
import { asText, parseExactly } from "./json.js";
import { button, field, hint, row, select } from "./widgets.js";

const READERS = {
  number: (text) => (/^\d{1,15}$/.test(text) ? Number(text) : text),
  list: (text) => text.split(",").map((each) => each.trim()).filter(Boolean),
  flag: (text) => text === "true",
};
const EXACT = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

const isObject = (value) => value?.constructor === Object && !JSON.isRawJSON(value);
const shownAs = (value) => (Array.isArray(value) ? value.join(", ") : asText(value));
const rowsFor = (value) => Math.min(Math.max(JSON.stringify(value, null, 2).split("\n").length + 1, 4), 20);

/** The service's messages use the name. */
export const named = (label, name) => [label, " ", h("code", name)];

/** Gives {element, config(), secrets()}. In `secrets()`, null removes one; those left alone are absent. */
export function configEditor(type, stored, savedNames) {
  let others = stored;
  const settings = type.settings.map((setting) => {
    const [value, rest] = takenOut(others, setting.path.split("."));
    others = rest;
    return settingControl(setting, value);
  });
  const textOf = (path) => settings.find((each) => each.path === path).control.value;
  const applies = ({ when }) => !when || when.slice(1).includes(textOf(when[0]));
  const known = (name) => type.secrets.find((each) => each.name === name) ?? { name };
  const secrets = [...new Set([...type.secrets.map((each) => each.name), ...savedNames])]
    .map((name) => secretControl(known(name), savedNames.includes(name)));
  const secretFields = h("div.fields", secrets.map((each) => each.element));
  const hasOthers = Object.keys(others).length > 0;
  const json = h("textarea", { rows: rowsFor(others), placeholder: '{"name": "value"}', ...EXACT },
    hasOthers && JSON.stringify(others, null, 2));

  const showWhatApplies = () => [...settings, ...secrets].forEach((each) => (each.element.hidden = !applies(each)));
  showWhatApplies();

  const newName = h("input", EXACT);
  function addSecret() {
    const name = newName.value.trim();
    if (!name) return newName.focus();
    if (!secrets.some((each) => each.name === name)) secrets.push(secretControl({ name }, false));
    const added = Object.assign(secrets.find((each) => each.name === name), { when: null });
    fill(secretFields, secrets.map((each) => each.element));
    showWhatApplies();
    newName.value = "";
    added.control.focus();
  }
  newName.addEventListener("keydown", (event) => event.key === "Enter" && (event.preventDefault(), addSecret()));

  return {
    element: h("div.region", { onchange: showWhatApplies },
      hint(type.advice),
      h("div.fields", settings.map((each) => each.element)),
      secretFields,
      h("details", { open: hasOthers }, h("summary", "Other settings and secrets"),
        h("div.stack",
          field("Other settings, as JSON", json),
          hint("These are stored and shown as they are. For a secret, add it below and write {credentials.NAME}."),
          row(field("Name of another secret", newName), button("Add secret", addSecret))))),
    config: () => settings.filter(applies).reduce(
      (config, each) => putIn(config, each.path.split("."), each.read()), objectIn(json.value)),
    secrets: () => Object.fromEntries(
      secrets.filter(applies).map((each) => [each.name, each.read()]).filter(([, value]) => value !== "")),
  };
}

/** A value that is left alone is sent back as it came, whatever the control would make of it. */
function settingControl(setting, stored) {
  const { path, options, example, standard, kind, isLong, label } = setting;
  const placeholder = standard ?? (example && `e.g. ${example}`);
  const text = stored == null ? "" : shownAs(stored);
  const isListed = !text || options?.some(([value]) => value === text);
  const control = options
    ? select(isListed ? options : [...options, [text, text]], text)
    : Object.assign(h(isLong ? "textarea" : "input", { placeholder, ...EXACT }), { value: text });
  const initial = control.value;
  function read() {
    if (control.value === initial) return stored;
    const typed = control.value.trim();
    return typed === "" ? undefined : (READERS[kind] ?? String)(typed);
  }
  return { ...setting, control, read, element: field(named(label, path), control) };
}

function secretControl({ name, isLong, when }, isSaved) {
  const attributes = { ...EXACT, placeholder: isSaved && "Saved; type to replace it" };
  const control = isLong
    ? h("textarea", attributes)
    : h("input", { ...attributes, type: "password", autocomplete: "new-password" });
  const onchange = () => (control.disabled = removal.checked);
  const removal = h("input", { type: "checkbox", "aria-label": `Remove ${name}`, onchange });
  const element = h("div.secret", field(`Secret: ${name}`, control), isSaved && h("label.check", removal, "Remove"));
  return { name, when: isSaved ? null : when, control, element, read: () => (removal.checked ? null : control.value) };
}

function objectIn(text) {
  let parsed;
  try {
    parsed = parseExactly(text.trim() || "{}");
  } catch {
    // The browser's own words would point into a rewritten text.
  }
  if (!isObject(parsed)) throw new Error('The other settings must be a JSON object, such as {"retries": 2}');
  return parsed;
}

/** The value at a path, and the object without it. */
function takenOut(object, [name, ...deeper]) {
  const { [name]: value, ...rest } = object;
  if (deeper.length === 0) return [value, rest];
  if (!isObject(value)) return [undefined, object];
  const [found, inner] = takenOut(value, deeper);
  return [found, Object.keys(inner).length ? { ...object, [name]: inner } : rest];
}

function putIn(object, [name, ...deeper], value) {
  if (value === undefined) return object;
  return { ...object, [name]: deeper.length ? putIn(object[name] ?? {}, deeper, value) : value };
}
