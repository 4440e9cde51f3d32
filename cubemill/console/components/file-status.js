// A file's status, link and row counts, alone and in a table of files.

import { specHref } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { badge, link, table, when } from "./widgets.js";

const LOADED = { name: "Loaded", tone: "good", meaning: "its rows are in the table" };

export const STATES = {
  Upload_in_progress: { name: "Checking", tone: "busy", meaning: "each row is checked" },
  Uploaded: { name: "Waiting", tone: "warn", meaning: "waiting to load" },
  Processing: { name: "Loading", tone: "busy", meaning: "being loaded" },
  Ready_to_archive: LOADED,
  Archived: LOADED,
  Error: { name: "Failed", tone: "bad", meaning: "nothing was loaded" },
  Deleted: { name: "Taken out", tone: "", meaning: "undone or replaced" },
};

export function stateBadge(file) {
  if (file.file_status === "Error" && file.choices.length > 0) return badge("warn", "Needs an answer");
  if (file.file_status === "Deleted" && file.replaced_by != null) return badge("", "Replaced");
  return badge(STATES[file.file_status].tone, STATES[file.file_status].name);
}

export const isLoaded = (file) => STATES[file.file_status] === LOADED;
export const filePath = (file) => `ingestion/files/${file.pid}`;
export const fileHref = (pid) => `#/files/${pid}`;
export const fileLink = (file) => link(fileHref(file.pid), file.file_name);
export const rejectedCount = (rows) => h("span", { class: rows > 0 && "alarming" }, count(rows));

/** A failed file may have valid rows, but none of them is loaded. */
export const acceptedRows = (file) => (file.file_status === "Error" ? 0 : file.processed_data_count);

/** A file that has been taken out has nothing left to correct. */
export const openRows = (file) => (file.file_status === "Deleted" ? 0 : file.open_error_count);

/** Totals, footnotes and repeated headers stay open, but need no correction. */
export const rowsToCorrect = (file) => Math.max(0, openRows(file) - file.non_data_count);

export function filesTable(files) {
  return table("Files", [
    { title: "No.", cell: (file) => h("td.row-number", file.pid) },
    { title: "File", cell: (file) => h("td.name", fileLink(file)) },
    { title: "State", cell: stateBadge },
    { title: "Spec", cell: (file) => h("td.name", link(specHref(file.ingestion_name), file.ingestion_name)) },
    { title: "Accepted", numeric: true, cell: (file) => count(acceptedRows(file)) },
    { title: "Rejected", numeric: true, cell: (file) => count(file.error_data_count) },
    { title: "To correct", numeric: true, cell: (file) => rejectedCount(rowsToCorrect(file)) },
    { title: "Sender", cell: (file) => file.sender },
    { title: "Received", cell: (file) => when(file.created_at) },
  ], files);
}
