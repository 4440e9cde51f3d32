// The list of sources.

import { liveRegion } from "../components/live-region.js";
import { outcomeBadge, remarkOnPull, sourceStatusBadge, timing } from "../components/source-status.js";
import { badge, buttonLink, empty, heading, hint, link, listTable, row, when } from "../components/widgets.js";
import { allOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { wordingFor } from "../lib/setting-labels.js";
import { sourceHref, specsFed, typeTitles } from "../lib/sources.js";

export async function sourcesPage({ signal }) {
  const titleOf = await typeTitles();
  const content = await liveRegion(signal, fetchSources, (sources) => view(sources, titleOf));
  return [
    heading("Sources", "Places that Cubemill fetches data from.", buttonLink("#/sources/new", "Add a source", "primary")),
    content.element,
  ];
}

async function fetchSources() {
  const reworded = async (source) => {
    if (!source.last_run?.error) return source;
    const plain = await wordingFor(source.source_type);
    return { ...source, last_run: { ...source.last_run, error: plain(source.last_run.error) } };
  };
  return Promise.all((await allOf("data_sources", { expand: 1 })).map(reworded));
}

function view(sources, titleOf) {
  const advice = "A source fetches from a folder, an API, a database, a bucket, an FTP server, a mailbox, Kafka or " +
    "a web site. What it brings is validated and loaded like any upload.";
  const nameAndType = (source) =>
    h("td.name", row(link(sourceHref(source), source.name), sourceStatusBadge(source)), hint(titleOf(source.source_type)));
  return h("div.card", sources.length === 0
    ? empty("No sources yet", advice)
    : listTable("Sources", [
        { title: "Source", cell: nameAndType },
        { title: "Last pull", cell: lastPull },
        { title: "Feeds", cell: (each) => h("td.name", specsFed(each)) },
        { title: "Pulls", cell: (each) => h("td.name", timing(each, sources)) },
      ], sources));
}

function lastPull({ last_run: run, failed_files: failed }) {
  if (!run) return hint("Never");
  const rows = counted(run.records, "row") + (run.errors ? `, ${count(run.errors)} rejected` : "");
  const failures = failed > 0 && row(badge("bad", `${counted(failed, "file")} failed`));
  return h("td.outcome", row(outcomeBadge(run), when(run.created_at)), hint(remarkOnPull(run) || rows), failures);
}
