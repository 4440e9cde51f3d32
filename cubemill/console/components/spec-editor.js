// Changing a registered spec: in a form if it is sent rows, and in any case as text.

import { put, withQuery } from "../lib/api.js";
import { requireCurrent, specHref, specPath } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { isSame, parseExactly } from "../lib/json.js";
import { rethrowWithLabels } from "../lib/read-options.js";
import { documentOf, draftOf, newNamesOf } from "../lib/spec-draft.js";
import { textBox } from "./controls.js";
import { asking } from "./question.js";
import { readOptionsForm } from "./read-options.js";
import { specForm } from "./spec-form.js";
import { button, buttonLink, confirmed, field, hint, notes, row, toast } from "./widgets.js";

/** `latest` is the document of its latest version. */
export function specEditor(spec, latest, specs) {
  const element = h("div.card");
  const actions = (save, ...others) =>
    row(button("Save", save, { class: "primary" }), buttonLink(specHref(spec.id), "Cancel"), others);

  function showForm() {
    const draft = draftOf(spec.kind, spec.name, spec);
    const asText = button("Edit as text", () => showText(changesOf(spec, draft)).focus());
    fill(element,
      field("Description", textBox(draft, "description")),
      specForm(draft, specs),
      readOptionsForm(draft.read),
      hint("New limits and rules apply to rows that are sent from now on."),
      actions(() => save(spec, changesOf(spec, draft)), asText));
  }

  function showText(document) {
    const text = h("textarea.document", { rows: 24, spellcheck: "false" }, JSON.stringify(document, null, 2));
    fill(element, field("The spec, as JSON", text), actions(() => save(spec, parsed(text.value))));
    return text;
  }

  // The form does not cover what a dataset in cQube's format says of its source.
  if (spec.isDerived || (spec.kind === "dataset" && "input" in latest)) showText(latest);
  else showForm();
  return element;
}

function parsed(text) {
  try {
    JSON.parse(text); // its message gives the place of a mistake
  } catch (error) {
    throw new Error(`This is not valid JSON: ${error.message}`);
  }
  return parseExactly(text);
}

/** A new version's document. What it leaves out is kept by the service, and follows any field that is renamed. */
function changesOf(spec, draft) {
  const newNames = [...newNamesOf(draft)];
  const { schema, ...now } = documentOf(draft);
  const before = documentOf(withNamesOf(draft, draftOf(spec.kind, spec.name, spec)));
  const renamed = newNames.filter(([, name]) => name != null);
  const dropped = newNames.filter(([, name]) => name == null).map(([name]) => name);
  return {
    schema,
    ...Object.fromEntries(Object.entries(now).filter(([key, value]) => !isSame(value, before[key]))),
    ...(renamed.length > 0 && { renamed: Object.fromEntries(renamed) }),
    ...(dropped.length > 0 && { dropped }),
  };
}

/** Gives the fields of an untouched draft the names that they have in an edited one, if they are kept there. */
function withNamesOf(edited, untouched) {
  const newNames = newNamesOf(edited);
  const fields = untouched.fields.map((each) => ({ ...each, name: newNames.get(each.firstName) ?? each.name }));
  return { ...untouched, fields };
}

async function save(spec, document) {
  const losing = `Every stored value of ${document.dropped?.join(", ")} is deleted, and cannot be brought back.`;
  if (document.dropped?.length && !(await confirmed("Remove fields?", losing, "Remove them"))) return;
  await asking(async (options) => {
    await requireCurrent(spec);
    const reply = await put(withQuery(specPath(spec), options), document).catch(rethrowWithLabels);
    const saved = reply.changed ? `Saved as version ${reply.version}.` : "Nothing has changed.";
    addEventListener("hashchange", () => setTimeout(() => toast("good", saved, notes(reply.notes))), { once: true });
    location.hash = specHref(spec.id);
  });
}
