// The list of files. Its filters and its page are in the address, so that Back and a reload keep them.

import { STATES, filesTable } from "../components/file-status.js";
import { pager } from "../components/pager.js";
import { buttonLink, empty, field, heading, region, row, select } from "../components/widgets.js";
import { get, withQuery } from "../lib/api.js";
import { allSpecs } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { may } from "../lib/session.js";

const PAGE_SIZE = 25;
// A file passes through Ready_to_archive in a moment.
const STATUSES = Object.keys(STATES).filter((status) => status !== "Ready_to_archive");

export async function filesPage({ query }) {
  const specs = (await allSpecs()).filter((spec) => !spec.isDerived);
  const filters = { ingestion_name: query.get("ingestion_name"), status: query.get("status") };
  const list = region();
  const show = (page) => list.show(() => pageOfFiles(filters, page, turnTo));

  function turnTo(page) {
    history.replaceState(null, "", withQuery("#/files", { ...filters, page: page > 1 ? page : null }));
    return show(page);
  }

  const filter = (label, name, options) => {
    const onchange = (event) => {
      filters[name] = event.target.value;
      turnTo(1);
    };
    return field(label, select([["", "All"], ...options], filters[name], { onchange }));
  };
  await show(Math.max(1, Number.parseInt(query.get("page"), 10) || 1));
  return [
    heading("Files", "Everything that was sent, newest first.",
      may("send") && buttonLink("#/upload", "Upload a file", "primary")),
    h("div.card",
      row(
        filter("Spec", "ingestion_name", specs.map((spec) => [spec.name, spec.name])),
        filter("State", "status", STATUSES.map((status) => [status, STATES[status].name])),
      ),
      list.element),
  ];
}

async function pageOfFiles(filters, page, turnTo) {
  const reply = await get("ingestion/files", { ...filters, page, size: PAGE_SIZE });
  const none = empty("No files here", "Files appear as soon as they are sent, by any route.");
  return [reply.files.length ? filesTable(reply.files) : none, pager("files", reply, turnTo)];
}
