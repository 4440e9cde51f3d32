// A spec inferred from a file, to adjust. Each change is tried on the file, and only what has been tried is registered.

import { post } from "../lib/api.js";
import { KINDS } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { ZONE, capitalised, counted } from "../lib/format.js";
import { dryRun, inferSpec, specFields } from "../lib/sending.js";
import { documentOf, draftOf, newNamesOf, withEdits } from "../lib/spec-draft.js";
import { dropDown, textBox, tickBox } from "./controls.js";
import { dryRunReport } from "./dry-run.js";
import { questionNotice } from "./question.js";
import { specForm } from "./spec-form.js";
import { button, card, field, hint, notes, region } from "./widgets.js";

const AMBIGUITY = "Some cells can be read in two ways. Until you say which is meant, their column is text.";

/**
 * Gives a function that draws the proposal for a file, and keeps the user's edits from one call to the next.
 * `answer(choice)` answers a question, and `redraw()` has the function called again.
 * `onRegistered(name, keptOptions, sendNow)` is told which of the reading options the spec now has.
 */
export function specProposer(specs, { answer, redraw, onRegistered }) {
  let draft, pristine;

  return async (file, options) => {
    const kind = draft?.kind ?? "event"; // the key that is proposed depends on it
    const inferred = await inferSpec(file, { ...specFields(kind), ...options });
    const fresh = () => ({ ...draftOf(kind, inferred.spec[`${kind}_name`], inferred.spec), onArrival: true });
    draft = draft ? withEdits(fresh(), draft, pristine) : fresh();
    pristine = fresh();
    const shown = draft;
    const kept = Object.keys(inferred.spec.read ?? {});
    const ownOptions = Object.fromEntries(Object.entries(options).filter(([name]) => !kept.includes(name)));
    const trial = region();
    // If another proposal has been asked for meanwhile, this one never reaches the page.
    const tryIt = () => trial.element.isConnected && trial.show(report, `Trying the spec on ${file.name}…`);

    async function report() {
      const document = newSpecOf(shown);
      const run = await dryRun(file, { ...specFields(kind), ...ownOptions, spec: JSON.stringify(document) });
      const register = (sendNow) => async () => {
        const reply = await post(`spec/${kind}`, document);
        await onRegistered(reply[`${kind}_name`], kept, sendNow);
      };
      return dryRunReport(run, answer,
        button("Create the spec only", register(false)),
        button(`Create it and send ${counted(run.processed_data_count, "row")}`, register(true), { class: "primary" }));
    }

    const kinds = ["event", "dimension"].map((each) => [each, `${capitalised(each)}: ${KINDS[each]}`]);
    setTimeout(tryIt);
    return [
      inferred.choices.length > 0 && questionNotice(AMBIGUITY, inferred.choices, answer),
      card(["New spec", hint(`Proposed from ${counted(inferred.total_data_count, "row")}`)],
        h("div.halves",
          field("Name", textBox(shown, "name", { onchange: tryIt })),
          field("Kind", dropDown(shown, "kind", kinds, { id: "kind", onchange: redraw }))),
        h("div.stack", { onchange: tryIt },
          specForm(shown, specs),
          h("label.check", tickBox(shown, "onArrival"), "Load files as they arrive")),
        inferred.notes.length > 0 &&
          h("details", { open: true }, h("summary", "Notes on the proposal"), notes(inferred.notes))),
      trial.element,
    ];
  };
}

function newSpecOf(draft) {
  const { read, expect, ...document } = documentOf(draft);
  const hasTimes = draft.fields.some((each) => each.type === "timestamptz");
  return {
    [`${draft.kind}_name`]: draft.name.trim(),
    ...document,
    read: { timezone: hasTimes ? ZONE : undefined, ...read, columns: headersOf(draft, read) },
    expect: draft.kind === "event" ? expect : null,
    schedule: draft.onArrival ? "@arrival" : null,
  };
}

/** The option `columns`, with the file's header of each field that the user has renamed or removed. */
function headersOf(draft, read) {
  const { columns, values, cells, unpivot, header_row: headerRow } = draft.read;
  const withoutOwnHeader = [...[...columns, ...values, ...cells].map((each) => each.field), ...Object.values(unpivot)];
  const renamed = [...newNamesOf(draft)].filter(([name]) => headerRow !== 0 && !withoutOwnHeader.includes(name));
  return renamed.length ? { ...read.columns, ...Object.fromEntries(renamed) } : read.columns;
}
