// The list of sinks.

import { liveRegion } from "../components/live-region.js";
import { sendOutcome, sendTiming, sinkBadge } from "../components/sink-status.js";
import { buttonLink, empty, heading, hint, link, listTable, row } from "../components/widgets.js";
import { allOf } from "../lib/api.js";
import { dataHref } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { isUnderWay, typeTitles } from "../lib/sources.js";

export async function sinksPage({ signal }) {
  const titleOf = await typeTitles();
  const isBusy = (sinks) => sinks.some((each) => isUnderWay(each.last_run));
  const content = await liveRegion(signal, () => allOf("data_sinks"), (sinks) => view(sinks, titleOf), isBusy);
  return [
    heading("Sinks", "Places that Cubemill sends tables to.", buttonLink("#/sinks/new", "Add a sink", "primary")),
    content.element,
  ];
}

function view(sinks, titleOf) {
  const advice = "A sink writes a table to a folder or a bucket, on a schedule or after each load.";
  const name = (sink) => h("td.name", row(link(`#/sinks/${sink.id}`, sink.name), sinkBadge(sink)), hint(titleOf(sink.sink_type)));
  return h("div.card", sinks.length === 0
    ? empty("No sinks yet", advice)
    : listTable("Sinks", [
        { title: "Sink", cell: name },
        { title: "Last send", cell: (sink) => (sink.last_run ? sendOutcome(sink.last_run) : hint("Never")) },
        { title: "Table", cell: ({ query }) => h("td.name", link(dataHref(query.name), query.name)) },
        { title: "Sends", cell: sendTiming },
      ], sinks));
}
