// A small form in a dialog. It stays open, with what was typed, until its action succeeds or it is cancelled.

import { fill, h } from "../lib/dom.js";
import { inPlainWords } from "../lib/plain-words.js";
import { button, form, notice, row } from "./widgets.js";

/** Resolves once it has closed: to what `action()` gave, or to undefined. `labels` are for `inPlainWords`. */
export function formDialog({ title, verb, action, labels = {} }, ...fields) {
  const problem = h("div", { hidden: true });
  let result;

  async function submit() {
    try {
      result = await action();
      dialog.close();
    } catch (error) {
      fill(problem, notice("bad", inPlainWords(error.message, labels))).hidden = false;
    }
  }

  const body = form(verb, submit, fields, problem);
  body.append(row(button("Cancel", () => dialog.close()), body.lastChild));
  const dialog = h("dialog.card", { "aria-label": title }, h("h2", title), body);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(result);
    });
  });
}
