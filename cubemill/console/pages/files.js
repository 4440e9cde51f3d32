// The list of files.

import { STATES, filesTable, stateName } from "../components/file-status.js";
import { button, buttonLink, empty, field, heading, region, row, select } from "../components/widgets.js";
import { get, withQuery } from "../lib/api.js";
import { allSpecs } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { may } from "../lib/session.js";

const PAGE_SIZE = 25;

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
