// Form controls that write into a property of an object. A "change" event bubbles up from each of them.

import { fill, h } from "../lib/dom.js";
import { asText } from "../lib/json.js";
import { select } from "./widgets.js";

/** The property keeps its value, of whatever type, until the user types. From then on it is text. */
export function textBox(model, name, attributes = {}) {
  const shown = [model[name] ?? []].flat().map(asText).join(", ");
  const oninput = (event) => {
    model[name] = event.target.value;
  };
  return h("input", { value: shown, oninput, autocomplete: "off", ...attributes });
}

/** `options` are pairs of a value and its text. A value that is not among them is kept, as a further option. */
export function dropDown(model, name, options, attributes = {}) {
  model[name] ??= options[0]?.[0];
  const isListed = model[name] == null || options.some(([value]) => value === model[name]);
  const all = isListed ? options : [...options, [model[name], asText(model[name])]];
  const element = select(all, model[name], attributes);
  element.addEventListener("input", () => {
    [model[name]] = all[element.selectedIndex];
  });
  return element;
}

export function tickBox(model, name, attributes = {}) {
  const oninput = (event) => {
    model[name] = event.target.checked;
  };
  return h("input", { type: "checkbox", checked: Boolean(model[name]), oninput, ...attributes });
}

export const optionsOf = (names) => names.map((name) => [name, name]);

export const announceChange = (element) => element.dispatchEvent(new Event("change", { bubbles: true }));

/** Edits an array of objects in place. `controlsOf(item, redraw)` gives the controls of one. */
export function listEditor(legend, noun, items, controlsOf) {
  const lines = h("div.stack");
  const addButton = h("button.button", { type: "button", onclick: add }, `Add a ${noun}`);

  function line(item, index) {
    const name = `${noun} ${index + 1}`;
    const onclick = () => drop(index);
    const remove = h("button.button", { type: "button", "aria-label": `Remove ${name}`, onclick }, "Remove");
    const element = h("div.list-line", { role: "group", "aria-label": name });
    const redraw = () => {
      const controls = () => [...element.querySelectorAll("input, select")];
      const focused = controls().indexOf(document.activeElement);
      fill(element, controlsOf(item, redrawLater), remove);
      controls()[focused]?.focus();
    };
    // A control that has left the page could not announce its change.
    const redrawLater = () => setTimeout(redraw);
    redraw();
    return element;
  }

  function add() {
    items.push({});
    fill(lines, items.map(line));
    lines.lastChild.querySelector("input, select").focus();
    announceChange(addButton);
  }

  function drop(index) {
    items.splice(index, 1);
    fill(lines, items.map(line));
    addButton.focus();
    announceChange(addButton);
  }

  fill(lines, items.map(line));
  return h("fieldset.list", h("legend", legend), lines, addButton);
}
