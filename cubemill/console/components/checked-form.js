// A form that shows the service's refusal in plain words, beside the fields that it concerns.

import { fill, h } from "../lib/dom.js";
import { inPlainWords } from "../lib/plain-words.js";
import { LABELS } from "../lib/setting-labels.js";
import { field, form, notes, notice } from "./widgets.js";

let fieldCount = 0;

/** A labelled control. `name` is what the service's messages call it. */
export function namedField(name, label, control, advice) {
  fieldCount += 1;
  const id = `about-field-${fieldCount}`;
  control.setAttribute("aria-describedby", id);
  return h("div.named-field", { "data-name": name, "data-label": label },
    control.type === "checkbox" ? h("label.check", control, label) : field(label, control),
    h("div", { id }, advice && h("p.hint", advice), h("p.reason")));
}

/**
 * `otherActions(attempt)` gives what else to offer after a refusal; `attempt(action)` runs another way to save.
 * `errors` are those that are known from the start, by field.
 */
export function checkedForm({ verb, action, otherActions, errors }, ...fields) {
  const summary = h("div", { hidden: true });
  const element = form(verb, () => attempt(action), fields, summary);
  element.classList.add("checked-form");

  async function attempt(save) {
    showErrors(element, {});
    summary.hidden = true;
    try {
      await save();
    } catch (error) {
      report("Nothing was saved.", error.fields ?? { "": [error.message] }, error.fields && otherActions?.(attempt));
      element.querySelector("[aria-invalid]")?.focus();
    }
  }

  function report(title, found, actions) {
    const text = h("div", h("strong", title), notes(showErrors(element, found)));
    fill(summary, notice("bad", text, actions)).hidden = false;
  }

  if (errors && Object.values(errors).flat().length > 0) report("These need correcting.", errors);
  return element;
}

/** Puts each message beside its field, and clears the other fields. Gives all the messages, in plain words. */
function showErrors(element, errors) {
  const fields = [...element.querySelectorAll(".named-field")];
  const labels = { ...LABELS, ...Object.fromEntries(fields.map(({ dataset }) => [dataset.name, dataset.label])) };
  const plain = (messages) => messages.map((message) => inPlainWords(message, labels));
  for (const each of fields) {
    const messages = plain(errors[each.dataset.name] ?? []);
    each.querySelector(".reason").textContent = messages.join(". ");
    each.querySelector("[aria-describedby]").ariaInvalid = messages.length ? "true" : null;
    if (messages.length) each.closest("details")?.setAttribute("open", "");
  }
  return plain(Object.values(errors).flat());
}
