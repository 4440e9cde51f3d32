// The part of a form that depends on the connector. It is drawn from the service's description of the settings.

import { fill, h } from "../lib/dom.js";
import { asText, parseExactly } from "../lib/json.js";
import { listOf } from "../lib/read-options.js";
import { namedField } from "./checked-form.js";
import { listEditor, textBox } from "./controls.js";
import { field, notice, select } from "./widgets.js";

export const NO_AUTOCORRECT = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

// By kind of setting. Anything else stays text, which may name a secret; the service says if it is wrong.
const PARSERS = {
  integer: scalarOf,
  number: scalarOf,
  scalar: scalarOf,
  list: listOf,
  json: jsonOrText,
};

/** Gives {element, config(), secrets()}. `secrets()` lists those that the chosen variants look for. */
export function settingsEditor(settings, stored, path = "") {
  const controls = settings.map((setting) => controlFor(setting, stored[setting.name], path + setting.name));
  const layOut = (some) => [
    h("div.fields", some.filter((each) => !each.isWide).map((each) => each.element)),
    some.filter((each) => each.isWide).map((each) => each.element),
  ];
  const advanced = controls.filter((each) => each.setting.advanced);
  const unknown = Object.keys(stored).filter((name) => !settings.some((each) => each.name === name));
  return {
    element: h("div.stack",
      unknown.length > 0 && notice("warn", `Saving drops these settings, which it does not take: ${unknown.join(", ")}`),
      layOut(controls.filter((each) => !each.setting.advanced)),
      advanced.length > 0 && h("details", { open: advanced.some((each) => each.setting.name in stored) },
        h("summary", path ? "More about this" : "More settings"), h("div.stack", layOut(advanced)))),
    config: () =>
      Object.fromEntries(controls.map((each) => [each.setting.name, each.read()]).filter(([, value]) => value !== undefined)),
    secrets: () => controls.flatMap((each) => each.secrets?.() ?? []),
  };
}

function controlFor(setting, stored, path) {
  if (setting.kind === "variant") return { setting, isWide: true, ...variantControl(setting, stored, path) };
  if (setting.kind === "pairs") return { setting, isWide: true, ...pairsControl(setting, stored) };
  const [input, entered] = inputFor(setting, stored ?? setting.default);
  const state = () => (input.type === "checkbox" ? input.checked : input.value);
  const initial = state();
  // A source starts over if its config changes, so what was left alone goes back exactly as it is stored.
  const read = () => (state() === initial ? stored : entered());
  return { setting, read, element: namedField(path, setting.label, input, setting.hint) };
}

/** A control that shows `value`, and a function that gives what has been entered in it. */
function inputFor(setting, value) {
  if (setting.kind === "boolean" && "default" in setting) {
    const box = h("input", { type: "checkbox", checked: String(value) === "true" });
    return [box, () => box.checked];
  }
  if (setting.kind === "boolean") {
    const list = select([["", "The default"], ["true", "Yes"], ["false", "No"]], String(value));
    return [list, () => (list.value ? list.value === "true" : undefined)];
  }
  if (setting.kind === "choice") {
    const list = select(setting.choices.map((each) => [each.value, each.label]), value);
    return [list, () => list.value];
  }
  return textInput(setting, value);
}

function textInput({ kind, multiline, required, example, default: fallback }, value) {
  const input = h(multiline ? "textarea" : "input", {
    ...NO_AUTOCORRECT, required, type: kind === "date" && "date", placeholder: example && `e.g. ${example}`,
  });
  input.value = kind === "list" ? listOf(value).join(", ") : asText(value ?? "");
  const entered = () => {
    if (kind === "text" && fallback?.endsWith(" ")) return input.value; // as in "Bearer ", spaces and emptiness count
    const text = input.value.trim();
    return text ? (PARSERS[kind] ?? String)(text) : undefined;
  };
  return [input, entered];
}

function scalarOf(text) {
  return /^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(text) ? parseExactly(text) : text;
}

function jsonOrText(text) {
  if (!/^(\[|\{\s*["}])/.test(text)) return text;
  try {
    return parseExactly(text);
  } catch {
    throw new Error(`This begins like JSON, but is not valid JSON: ${text}`);
  }
}

/** Names and their values, such as headers. */
function pairsControl({ label, hint }, stored) {
  const lines = Object.entries(stored ?? {}).map(([name, value]) => ({ name, value }));
  const element = listEditor(label, `line to ${label}`, lines, (line) => [
    field("Name", textBox(line, "name", { required: true })),
    field("Value", textBox(line, "value")),
  ]);
  if (hint) element.firstChild.after(h("p.hint", hint));
  const initial = JSON.stringify(lines);
  const read = () =>
    JSON.stringify(lines) === initial ? stored : Object.fromEntries(lines.map(({ name, value }) => [name, value ?? ""]));
  return { element, read };
}

/** A choice that has settings of its own, such as a way of signing in. Each keeps what was typed for it. */
function variantControl({ label, hint, choices, default: fallback = "" }, stored, path) {
  const options = choices.map((each) => [each.value, each.label]);
  const { type: statedType, ...storedSettings } = stored ?? {};
  const storedType = stored ? (statedType ?? choices[0].value) : fallback;
  const editors = new Map(choices.map(({ value, settings = [] }) =>
    [value, settingsEditor(settings, value === storedType ? storedSettings : {}, `${path}.`)]));
  const slot = h("div");
  const show = () => fill(slot, editors.get(list.value)?.element);
  const list = select(fallback ? options : [["", "The default"], ...options], storedType, { onchange: show });

  function read() {
    if (!list.value) return undefined;
    const config = editors.get(list.value).config();
    const isImplied = !stored && list.value === fallback && Object.keys(config).length === 0;
    return isImplied ? undefined : { type: list.value, ...config };
  }

  show();
  return {
    element: h("div.variant", { role: "group", "aria-label": `${label}, with its settings` },
      h("div.fields", namedField(path, label, list, hint)), slot),
    read,
    secrets: () => choices.find((each) => each.value === list.value)?.secrets ?? [],
  };
}
