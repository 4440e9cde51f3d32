// A file's status, link and row counts, alone and in a table of files.

import { specHref } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { badge, link, table, when } from "./widgets.js";

export const STATES = {
  Upload_in_progress: { tone: "busy", meaning: "being validated" },
  Uploaded: { tone: "warn", meaning: "waiting to load" },
  Processing: { tone: "busy", meaning: "being loaded" },
  Ready_to_archive: { tone: "good", meaning: "rows loaded" },
  Archived: { tone: "good", meaning: "loaded and archived" },
  Error: { tone: "bad", meaning: "nothing was loaded" },
  Deleted: { tone: "", meaning: "undone or replaced" },
};

export const stateName = (status) => status.replaceAll("_", " ");
export const stateBadge = (file) => badge(STATES[file.file_status].tone, stateName(file.file_status));
export const fileLink = (file) => link(`#/files/${file.pid}`, file.file_name);
export const rejectedCount = (rows) => h("span", { class: rows > 0 && "alarming" }, count(rows));

/** A failed file may have valid rows, but none of them is loaded. */
export const acceptedRows = (file) => (file.file_status === "Error" ? 0 : file.processed_data_count);

export function filesTable(files) {
  return table("Files", [
    { title: "File", cell: fileLink },
    { title: "State", cell: stateBadge },
    { title: "Spec", cell: (file) => link(specHref(file.ingestion_name), file.ingestion_name) },
    { title: "Accepted", numeric: true, cell: (file) => count(acceptedRows(file)) },
    { title: "Rejected", numeric: true, cell: (file) => rejectedCount(file.error_data_count) },
    { title: "Sender", cell: (file) => file.sender },
    { title: "Received", cell: (file) => when(file.created_at) },
  ], files);
}
