// Entering secrets, which can be written but never read back.

import { fill, h } from "../lib/dom.js";
import { namedField } from "./checked-form.js";
import { NO_AUTOCORRECT } from "./connector-settings.js";
import { button, field, hint, notice, row, select } from "./widgets.js";

/**
 * Gives {element, askFor(secrets), changes()}. It shows the saved secrets, those asked for, and those that the user adds.
 * In `changes()`, null removes a secret, and those that were left alone are absent.
 */
export function secretsEditor(savedNames) {
  const controls = new Map();
  const addedNames = [];
  const fields = h("div.fields");
  const newName = h("input", { ...NO_AUTOCORRECT, onkeydown: addOnEnter });
  let askedFor = [];
  let shown = [];

  function draw() {
    const names = new Set([...askedFor.map((each) => each.name), ...savedNames, ...addedNames]);
    shown = [...names].map((name) => {
      const secret = askedFor.find((each) => each.name === name) ?? { name, label: name };
      const key = JSON.stringify(secret);
      if (!controls.has(key)) controls.set(key, secretControl(secret, savedNames.includes(name)));
      return controls.get(key);
    });
    const isDrawn = shown.length === fields.children.length && shown.every((each, n) => each.element === fields.children[n]);
    if (!isDrawn) fill(fields, shown.map((each) => each.element)); // or a box would lose the focus as it gets it
  }

  function add() {
    const name = newName.value.trim();
    if (!name) return newName.focus();
    addedNames.push(name);
    newName.value = "";
    draw();
    shown.find((each) => each.name === name).input.focus();
  }

  function addOnEnter(event) {
    if (event.key !== "Enter") return;
    event.preventDefault(); // or it would submit the form
    add();
  }

  draw();
  return {
    element: h("div.stack", fields, row(field("Name of another secret", newName), button("Add secret", add))),
    askFor(secrets) {
      askedFor = secrets;
      draw();
    },
    changes: () => Object.fromEntries(shown.map((each) => [each.name, each.read()]).filter(([, value]) => value !== "")),
  };
}

function secretControl({ name, label, multiline }, isSaved) {
  const attributes = { ...NO_AUTOCORRECT, placeholder: isSaved && "Saved; type to replace it" };
  const input = multiline
    ? h("textarea", attributes)
    : h("input", { ...attributes, type: "password", autocomplete: "new-password", onpaste: keepLines });
  let pasted; // a one-line box drops line breaks, which a private key needs

  function keepLines(event) {
    const text = event.clipboardData.getData("text");
    if (!text.trim().includes("\n")) return;
    event.preventDefault();
    input.value = text;
    pasted = { text, shown: input.value };
  }

  const onchange = () => {
    input.disabled = removal.checked;
  };
  const removal = h("input", { type: "checkbox", "aria-label": `Remove ${label}`, onchange });
  const element = h("div.secret", namedField(`'${name}'`, label, input), isSaved && h("label.check", removal, "Remove"));
  const entered = () => (input.value === pasted?.shown ? pasted.text : input.value);
  return { name, input, element, read: () => (removal.checked ? null : entered()) };
}

/**
 * The secrets of a source or sink: new ones, or saved credentials. Gives {element, askFor(secrets), value()}, where
 * `value()` is its `data_credentials`. `othersUsing(credentials)` names who else would be affected by a change.
 */
export function credentialsPicker(allCredentials, storedId, othersUsing) {
  const options = allCredentials.map((each) => [each.id, each.name]);
  const list = select([["", "None: enter new secrets"], ...options], storedId, { onchange: show });
  const slot = h("div.stack");
  const chosen = () => allCredentials[list.selectedIndex - 1];
  const editors = new Map();
  let askedFor = [];

  function show() {
    if (!editors.has(list.value)) editors.set(list.value, secretsEditor(chosen()?.secret_names ?? []));
    const others = chosen() ? othersUsing(chosen()) : [];
    fill(slot,
      others.length > 0 && notice("warn", `A change to these secrets also affects ${others.join(", ")}.`),
      editors.get(list.value).element);
    askFor(askedFor);
  }

  function askFor(secrets) {
    askedFor = secrets;
    editors.get(list.value).askFor(secrets);
  }

  function value() {
    const credentials = editors.get(list.value).changes();
    if (chosen()) return { id: chosen().id, credentials };
    return Object.keys(credentials).length ? { credentials } : null;
  }

  show();
  const element = [
    hint("Secrets are stored encrypted, and never shown again. In a setting, {credentials.NAME} stands for one."),
    options.length > 0 && h("div.fields", field("Saved credentials", list)),
    slot,
  ];
  return { element, askFor, value };
}
