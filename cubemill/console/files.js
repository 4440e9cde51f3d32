// The list of files.

import { get, withQuery } from "./api.js";
import { allSpecs, specHref } from "./catalog.js";
import { h } from "./dom.js";
import { may } from "./session.js";
import { badge, button, buttonLink, empty, field, heading, link, region, row, select, table, when } from "./widgets.js";
import { count } from "./words.js";

const PAGE_SIZE = 25;

export const STATES = {
  Upload_in_progress: { tone: "busy", meaning: "being checked" },
  Uploaded: { tone: "warn", meaning: "waiting to load" },
  Processing: { tone: "busy", meaning: "being loaded" },
  Ready_to_archive: { tone: "good", meaning: "rows loaded" },
  Archived: { tone: "good", meaning: "loaded and put away" },
  Error: { tone: "bad", meaning: "nothing was loaded" },
  Deleted: { tone: "", meaning: "undone or replaced" },
};

export const stateName = (status) => status.replaceAll("_", " ");
export const stateBadge = (file) => badge(STATES[file.file_status].tone, stateName(file.file_status));
export const fileLink = (file) => link(`#/files/${file.pid}`, file.file_name);
export const rejectedCount = (rows) => h("span", { class: rows > 0 && "alarming" }, count(rows));

/** Rows of a failed file may have passed their checks, but none was taken. */
export const acceptedRows = (file) => (file.file_status === "Error" ? 0 : file.processed_data_count);

export async function filesPage({ query }) {
  const specs = (await allSpecs()).filter((spec) => !spec.isDerived);
  const filters = { ingestion_name: query.get("ingestion_name"), status: query.get("status") };
  const list = region();
  const show = (page) => list.show(() => pageOfFiles(filters, page, show));
  const filter = (label, name, options) => {
    const onchange = (event) => {
      filters[name] = event.target.value;
      history.replaceState(null, "", withQuery("#/files", filters));
      show(1);
    };
    return field(label, select([["", "All"], ...options], filters[name], { onchange }));
  };
  await show(1);
  return [
    heading("Files", "Everything that was sent, newest first.",
      may("send") && buttonLink("#/upload", "Upload a file", "primary")),
    h("div.card",
      row(
        filter("Spec", "ingestion_name", specs.map((spec) => [spec.name, spec.name])),
        filter("State", "status", Object.keys(STATES).map((status) => [status, stateName(status)])),
      ),
      list.element),
  ];
}

async function pageOfFiles(filters, page, show) {
  const { files, next_page: next } = await get("ingestion/files", { ...filters, page, size: PAGE_SIZE });
  if (files.length === 0) return empty("No files here", "Files appear as soon as they are sent, by any route.");
  return [
    filesTable(files),
    (page > 1 || next != null) && row(
      button("Newer", () => show(page - 1), { id: "newer", disabled: page === 1 }),
      button("Older", () => show(next), { id: "older", disabled: !next }),
    ),
  ];
}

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
