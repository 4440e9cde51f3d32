// What can be done to a file from its page: answer its question, undo it, replace it, or read it again.

import { get, post, remove, withQuery } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { isSame } from "../lib/json.js";
import { fileHref, filePath, isLoaded } from "./file-status.js";
import { asking } from "./question.js";
import { button, buttonLink, confirmed } from "./widgets.js";

/** `refresh()` draws the page again. */
export function fileActions(file, refresh) {
  if (!file.may_change) return null;
  const readAgain = (text) => file.bytes_kept && button(text, () => reingest(file, {}, refresh), { id: "reingest" });
  if (file.file_status === "Deleted") return file.replaced_by == null && readAgain("Load again");
  return [
    button("Undo", () => undo(file, refresh), { id: "undo" }),
    buttonLink(withQuery("#/upload", { spec: file.ingestion_name, replaces: file.pid }), "Replace"),
    file.file_status === "Error" && file.choices.length === 0 && readAgain("Read again"),
  ];
}

export function reingest(file, options, refresh) {
  return asking(async (given) => {
    await requireUnchanged(file, refresh, (entry) => [entry.file_status, entry.replaced_by]);
    const { pid } = await post(`${filePath(file)}/reingest`, given);
    if (pid === file.pid) await refresh();
    else location.hash = fileHref(pid);
  }, options);
}

async function undo(shown, refresh) {
  const file = await get(filePath(shown));
  if (file.undo == null) return refuseAsStale(refresh);
  if (!(await confirmed(`Undo ${file.file_name}?`, undoEffects(file).join(" "), "Undo the file"))) return;
  await asking(async (options) => {
    await requireUnchanged(file, refresh, (entry) => [entry.undo, entry.requests]);
    await remove(filePath(file), options);
    await refresh();
  }, { all_requests: file.requests > 1 });
}

function undoEffects(file) {
  const { takes_out: going, brings_back: returning } = file.undo;
  const named = ({ pid, file_name: name }) => (name == null ? `file ${pid}` : `${name} (file ${pid})`);
  const rowsOf = (each) => `${counted(each.rows, "row")} of ${named(each)}`;
  const list = (files) => new Intl.ListFormat("en").format(files.map(rowsOf));
  const corrections = going.filter((each) => each.pid !== file.pid);
  return [
    isLoaded(file)
      ? `This takes its ${counted(file.processed_data_count, "row")} out of ${file.ingestion_name} and its datasets.`
      : "It will not be loaded.",
    file.requests > 1 && `It holds ${counted(file.requests, "request")} from a program; all of them go.`,
    corrections.length > 0 && `Its corrections go too: ${list(corrections)}.`,
    returning.length > 0 && `It brings back ${list(returning)}.`,
    file.replaced_row_count > 0 && "Earlier rows that it replaced under the same key come back.",
    file.bytes_kept ? "You can load it again from this page." : "It is no longer kept, so it cannot be loaded again.",
  ].filter(Boolean);
}

/** Throws if someone has changed the file since it was shown, as the action could then undo their work. */
async function requireUnchanged(file, refresh, whatMatters) {
  const now = await get(filePath(file));
  if (!isSame(whatMatters(now), whatMatters(file))) await refuseAsStale(refresh);
}

async function refuseAsStale(refresh) {
  await refresh();
  throw new Error("The file has changed since you opened this page, so nothing was done. This is how it stands now.");
}
