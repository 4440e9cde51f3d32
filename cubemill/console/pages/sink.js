// One sink's page: what it sends, its actions and its sends.

import { liveRegion } from "../components/live-region.js";
import { pager } from "../components/pager.js";
import { sendOutcome, sendTiming, sinkBadge } from "../components/sink-status.js";
import { button, buttonLink, card, confirmed, heading, hint, link, listTable } from "../components/widgets.js";
import { get, post, put, remove } from "../lib/api.js";
import { dataHref } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { count, dateTime } from "../lib/format.js";
import { isUnderWay, placeOf, typeTitles } from "../lib/sources.js";
import { FORMATS, sinkForm } from "./sink-form.js";

const PAGE_SIZE = 10;
const TRIGGERS = { request: "a request", schedule: "its schedule", load: "a load", retry: "a retry" };

export async function sinkPage({ id, query, signal }) {
  if (id === "new") return sinkForm();
  const path = `data_sinks/${encodeURIComponent(id)}`;
  if (query.has("edit")) return sinkForm(await get(path));

  const titleOf = await typeTitles();
  let page = 1;
  const fetchAll = () => Promise.all([get(path), get(`${path}/metrics/run_summary`, { page, size: PAGE_SIZE })]);
  const refresh = () => content.refresh();
  const turnTo = (wanted) => {
    page = wanted;
    return refresh();
  };
  const view = ([sink, sends]) => [
    head(sink, path, refresh),
    hint("It writes ", link(dataHref(sink.query.name), sink.query.name), ` as ${FORMATS[sink.format]} to `,
      h("code", placeOf(sink.sink_config)), ` (${titleOf(sink.sink_type)}).`),
    card("Sends", sends.metrics.length ? sendsTable(sends.metrics) : hint("It has sent nothing yet."), pager("sends", sends, turnTo)),
  ];
  const content = await liveRegion(signal, fetchAll, view, ([sink]) => isUnderWay(sink.last_run));
  return content.element;
}

function head(sink, path, refresh) {
  const action = (text, act, tone) => button(text, () => act().finally(refresh), { id: text, class: tone });
  const [next] = sink.next_runs;
  return [
    heading(sink.name, [sinkBadge(sink), " ", sendTiming(sink), next ? `; next on ${dateTime(next, sink.timezone)}.` : "."],
      buttonLink(`#/sinks/${sink.id}?edit`, "Edit"),
      button("Delete", () => deleteSink(sink, path), { id: "Delete" }),
      action(sink.paused ? "Resume" : "Pause", () => put(path, { paused: !sink.paused })),
      action("Send now", () => post(`${path}/send`), "primary")),
    sink.description && h("p", sink.description),
  ];
}

const sendsTable = (sends) =>
  listTable("Sends", [
    { title: "Outcome", cell: sendOutcome },
    { title: "Bytes", numeric: true, cell: (send) => send.path && count(send.size) },
    { title: "Started by", cell: (send) => TRIGGERS[send.trigger] },
  ], sends);

async function deleteSink(sink, path) {
  if (!(await confirmed(`Delete ${sink.name}?`, "The files that it has sent stay, and so do its secrets.", "Delete"))) return;
  await remove(path, { updated_at: sink.updated_at });
  location.hash = "#/sinks";
}
