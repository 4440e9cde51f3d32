// Sending a file: choose it, choose or infer its spec, see the dry run, and send.

import { dryRunReport } from "../components/dry-run.js";
import { fileHref, fileLink, filePath } from "../components/file-status.js";
import { icon } from "../components/icons.js";
import { specProposer } from "../components/proposed-spec.js";
import { answerList } from "../components/question.js";
import { readOptionsForm } from "../components/read-options.js";
import { button, empty, field, heading, hint, link, notice, region, select, toast } from "../components/widgets.js";
import { get } from "../lib/api.js";
import { allSpecs, findSpec, specOptions } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { asFormFields, editableOptions, givenOptions } from "../lib/read-options.js";
import { dryRun, sender, specFields } from "../lib/sending.js";
import { may } from "../lib/session.js";

const NEW_SPEC = "new spec"; // no table's name has a space
const ABOUT_STORED_ROWS = ["replaces", "force", "confirm"]; // such answers hold for one spec only

export async function uploadPage({ query, signal }) {
  const targetSpecs = async () => (await allSpecs()).filter((spec) => !spec.isDerived);
  let specs = await targetSpecs();
  if (specs.length === 0 && !may("edit")) {
    return [heading("Upload"), empty("There is nowhere to send a file yet", "Ask an editor to register a spec.")];
  }
  const replaced = query.has("replaces") && (await get(filePath({ pid: Number(query.get("replaces")) })));
  const replacing = replaced ? { replaces: replaced.pid, all_requests: replaced.requests > 1 } : {};
  const wanted = replaced ? replaced.ingestion_name : query.get("spec");
  const outcome = region();
  const answers = answerList(preview);
  const optionsPlace = h("div", { onchange: preview });
  const target = h("select", { onchange: changeSpec, disabled: Boolean(replaced) });
  const proposalActions = { answer: answers.add, redraw: preview, onRegistered: registered };
  let file, options, propose;

  const reading = () => ({ ...asFormFields(givenOptions(options)), ...answers.options() });

  function listSpecs(chosen) {
    const choices = [["", "Choose a spec…"], ...specOptions(specs)];
    if (may("edit")) choices.push([NEW_SPEC, "New: propose one from the file"]);
    fill(target, [...select(choices, chosen).options]);
    target.value = chosen;
  }

  function setOptions(given) {
    options = editableOptions(given);
    fill(optionsPlace, readOptionsForm(options));
  }

  function changeSpec() {
    answers.forget(ABOUT_STORED_ROWS);
    preview();
  }

  function choose(chosen) {
    // How one file is read, such as its date format, may be wrong for the next.
    if (file) setOptions();
    answers.forget();
    if (chosen.name !== file?.name) propose = specProposer(specs, proposalActions);
    file = chosen;
    preview();
  }

  function preview() {
    if (!file || !target.value) return outcome.show(() => null);
    const build = target.value === NEW_SPEC ? () => propose(file, reading()) : report;
    return outcome.show(build, `Reading ${file.name}…`);
  }

  function formFields() {
    const spec = findSpec(specs, target.value);
    return { ...specFields(spec.kind, spec.name), ...replacing, ...reading() };
  }

  // Send uploads the file and options that this dry run validated, even if the form has changed since.
  async function report() {
    const send = sender(file, formFields());
    const run = await dryRun(file, formFields());
    const text = `Send ${counted(run.processed_data_count, "row")}`;
    return dryRunReport(run, answers.add, button(text, () => send().then(follow), { class: "primary" }));
  }

  function follow({ pid, duplicate }) {
    const earlier = link(fileHref(pid), "See that file");
    if (duplicate) toast("warn", "The same file has just come, so this copy is not loaded. ", earlier);
    else if (!signal.aborted) location.hash = fileHref(pid);
  }

  async function registered(name, keptOptions, sendNow) {
    specs = await targetSpecs();
    listSpecs(findSpec(specs, name).id);
    answers.forget(keptOptions);
    const given = Object.entries(givenOptions(options));
    setOptions(Object.fromEntries(given.filter(([option]) => !keptOptions.includes(option))));
    try {
      if (sendNow) follow(await sender(file, formFields())());
    } finally {
      if (location.hash.startsWith("#/upload")) preview();
    }
  }

  setOptions();
  if (wanted) listSpecs(findSpec(specs, wanted).id);
  else listSpecs(may("edit") && (specs.length === 0 || query.has("new")) ? NEW_SPEC : "");
  return [
    heading("Upload", "You see what would happen to each row before anything is stored."),
    replaced && notice("warn", h("div",
      "The new file will take the place of ", fileLink(replaced),
      replaced.requests > 1 && ` and all its ${counted(replaced.requests, "request")}`,
      replaced.corrections.length > 0 && ", whose corrections go with it",
      ". If it fails, the old rows stay.")),
    h("div.card",
      h("div.halves", dropZone(choose), h("div.stack", field("Spec", target), answers.element)),
      optionsPlace),
    outcome.element,
  ];
}

function dropZone(onChosen) {
  const title = h("strong", "Drop a file here, or choose one");
  const detail = hint("CSV, Excel, JSON, Parquet, zip and more");

  function take(files) {
    if (files.length > 1) return toast("bad", "Send one file at a time.");
    if (files.length === 0) return;
    const [file] = files;
    fill(title, file.name);
    fill(detail, `${counted(file.size, "byte")} · choose another`);
    input.value = ""; // so that the same file can be chosen again once it is corrected
    onChosen(file);
  }

  const input = h("input.unseen", { type: "file", "aria-label": "File", onchange: () => take([...input.files]) });
  const zone = h("label.drop-zone",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: (event) => {
        zone.classList.remove("over");
        take([...event.dataTransfer.files]);
      },
    },
    input, icon("upload"), title, detail);
  return zone;
}
