// The part of a source's form that depends on its type: settings, and secrets that can be written but not read.

import { fill, h } from "../lib/dom.js";
import { asText, parseExactly } from "../lib/json.js";
import { button, field, hint, row, select } from "./widgets.js";

const PARSERS = {
  number: (text) => (/^\d{1,15}$/.test(text) ? Number(text) : text),
  list: (text) => text.split(",").map((each) => each.trim()).filter(Boolean),
  flag: (text) => text === "true",
};
const NO_AUTOCORRECT = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

const isObject = (value) => value?.constructor === Object && !JSON.isRawJSON(value);
const shownAs = (value) => (Array.isArray(value) ? value.join(", ") : asText(value));
const rowsFor = (value) => Math.min(Math.max(JSON.stringify(value, null, 2).split("\n").length + 1, 4), 20);

/** A label with the setting's API name, which the service's error messages use. */
export const named = (label, name) => [label, " ", h("code", name)];

/** Gives {element, config(), secrets()}. In `secrets()`, null removes one; those left alone are absent. */
export function configEditor(type, stored, savedNames) {
  let others = stored;
  const settings = type.settings.map((setting) => {
    const [value, rest] = extractPath(others, setting.path.split("."));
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
  const json = h("textarea", { rows: rowsFor(others), placeholder: '{"name": "value"}', ...NO_AUTOCORRECT },
    hasOthers && JSON.stringify(others, null, 2));

  function showWhatApplies() {
    for (const each of [...settings, ...secrets]) each.element.hidden = !applies(each);
  }
  showWhatApplies();

  const newName = h("input", NO_AUTOCORRECT);
  function addSecret() {
    const name = newName.value.trim();
    if (!name) return newName.focus();
    if (!secrets.some((each) => each.name === name)) secrets.push(secretControl({ name }, false));
    const added = secrets.find((each) => each.name === name);
    added.when = null; // shown from now on, whatever the settings are
    fill(secretFields, secrets.map((each) => each.element));
    showWhatApplies();
    newName.value = "";
    added.control.focus();
  }
  newName.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // or it would submit the form
    addSecret();
  });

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
      (config, each) => withPath(config, each.path.split("."), each.read()), parseObject(json.value)),
    secrets: () => Object.fromEntries(
      secrets.filter(applies).map((each) => [each.name, each.read()]).filter(([, value]) => value !== "")),
  };
}

/** An unedited value is sent back exactly as stored, without being parsed from the text of the control. */
function settingControl(setting, stored) {
  const { path, options, example, defaultText, kind, isLong, label } = setting;
  const placeholder = defaultText ?? (example && `e.g. ${example}`);
  const text = stored == null ? "" : shownAs(stored);
  const control = options ? selectIncluding(options, text) : textInput(text, placeholder, isLong);
  const initial = control.value;
  function read() {
    if (control.value === initial) return stored;
    const typed = control.value.trim();
    return typed === "" ? undefined : (PARSERS[kind] ?? String)(typed);
  }
  return { ...setting, control, read, element: field(named(label, path), control) };
}

/** A stored value that is not among the options is added to them, so that saving does not change it. */
function selectIncluding(options, chosen) {
  const isListed = !chosen || options.some(([value]) => value === chosen);
  return select(isListed ? options : [...options, [chosen, chosen]], chosen);
}

function textInput(text, placeholder, isLong) {
  const input = h(isLong ? "textarea" : "input", { placeholder, ...NO_AUTOCORRECT });
  input.value = text;
  return input;
}

function secretControl({ name, isLong, when }, isSaved) {
  const attributes = { ...NO_AUTOCORRECT, placeholder: isSaved && "Saved; type to replace it" };
  const control = isLong
    ? h("textarea", attributes)
    : h("input", { ...attributes, type: "password", autocomplete: "new-password" });
  const onchange = () => {
    control.disabled = removal.checked;
  };
  const removal = h("input", { type: "checkbox", "aria-label": `Remove ${name}`, onchange });
  const element = h("div.secret", field(`Secret: ${name}`, control), isSaved && h("label.check", removal, "Remove"));
  return { name, when: isSaved ? null : when, control, element, read: () => (removal.checked ? null : control.value) };
}

function parseObject(text) {
  let parsed;
  try {
    parsed = parseExactly(text.trim() || "{}");
  } catch {
    // The browser's message is no use: it gives a position in the text as `parseExactly` rewrote it.
  }
  if (!isObject(parsed)) throw new Error('The other settings must be a JSON object, such as {"retries": 2}');
  return parsed;
}

/** The value at a path, and the object without it. */
function extractPath(object, [name, ...deeper]) {
  const { [name]: value, ...rest } = object;
  if (deeper.length === 0) return [value, rest];
  if (!isObject(value)) return [undefined, object];
  const [found, inner] = extractPath(value, deeper);
  return [found, Object.keys(inner).length ? { ...object, [name]: inner } : rest];
}

/** A copy of the object with the value at a path. */
function withPath(object, [name, ...deeper], value) {
  if (value === undefined) return object;
  return { ...object, [name]: deeper.length ? withPath(object[name] ?? {}, deeper, value) : value };
}
