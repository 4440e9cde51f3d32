// Sending a file: choose it, choose or infer its spec, see the dry run, and send.

import { dryRunCard } from "../components/dry-run.js";
import { fileLink } from "../components/file-status.js";
import { icon } from "../components/icons.js";
import { inferredSpecForm } from "../components/inferred-spec.js";
import { readOptions } from "../components/read-options.js";
import { empty, field, heading, hint, link, notice, region, select, toast } from "../components/widgets.js";
import { get, postFile } from "../lib/api.js";
import { allSpecs, findSpec, specOptions } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { may } from "../lib/session.js";

const NEW_SPEC = "new spec"; // no table's name has a space

export async function uploadPage({ query, signal }) {
  const targetSpecs = async () => (await allSpecs()).filter((spec) => !spec.isDerived);
  let specs = await targetSpecs();
  if (specs.length === 0 && !may("edit")) {
    return [heading("Upload"), empty("There is nowhere to send a file yet", "Ask an editor to register a spec.")];
  }
  const replaced = query.has("replaces") && (await get(`ingestion/files/${Number(query.get("replaces"))}`));
  const wanted = replaced ? replaced.ingestion_name : query.get("spec");
  const [outcome, options] = [region(), readOptions(preview)];
  const target = h("select", { onchange: preview, disabled: Boolean(replaced) });
  let file;

  function listSpecs(chosen) {
    const choices = [["", "Choose a spec…"], ...specOptions(specs)];
    if (may("edit")) choices.push([NEW_SPEC, "New: infer one from the file"]);
    fill(target, [...select(choices, chosen).options]);
    target.value = chosen;
  }

  function preview() {
    if (!file || !target.value) return outcome.show(() => null);
    const build = target.value === NEW_SPEC ? () => inferredSpecForm(file, options, registered) : dryRun;
    return outcome.show(build, `Reading ${file.name}…`);
  }

  async function registered(name) {
    specs = await targetSpecs();
    listSpecs(findSpec(specs, name).id);
    await preview();
  }

  // Send uploads the file and options that this dry run validated, even if the form has changed since.
  async function dryRun() {
    const [spec, sent] = [findSpec(specs, target.value), file];
    const fields = { ingestion_type: spec.kind, ingestion_name: spec.name, ...options.values() };
    const overrides = replaced ? { replaces: replaced.pid, all_requests: replaced.requests > 1 } : {};
    const send = async () => {
      const reply = await postFile("ingestion/csv", sent, { ...fields, ...overrides });
      if (reply.duplicate) toast("warn", reply.next, " ", link(`#/files/${reply.pid}`, "See that file"));
      else if (!signal.aborted) location.hash = `#/files/${reply.pid}`;
    };
    return dryRunCard(await postFile("ingestion/validate", sent, { ...fields, ...overrides }), options.resolve, send);
  }

  function choose(chosen) {
    if (file) options.clear(); // the options for one file, such as its date format, may be wrong for the next
    file = chosen;
    preview();
  }

  if (wanted) listSpecs(findSpec(specs, wanted).id);
  else listSpecs(specs.length ? "" : NEW_SPEC);
  return [
    heading("Upload", "You see what would happen to each row before anything is stored."),
    replaced && notice("warn", h("div",
      "The new file will take the place of ", fileLink(replaced),
      replaced.requests > 1 && ` and all its ${counted(replaced.requests, "JSON request")}`,
      ". If it fails, the old rows stay.")),
    h("div.card", h("div.halves", dropZone(choose), h("div.stack", field("Spec", target), options.element))),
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
