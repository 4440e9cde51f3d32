// The list of sources.

import { outcomeBadge, sourceStatusBadge, timing } from "../components/source-status.js";
import { badge, buttonLink, empty, heading, hint, link, row, table, when } from "../components/widgets.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { typeOf } from "../lib/source-types.js";
import { allSources, isIdle, sourceHref, specsFed } from "../lib/sources.js";

export async function sourcesPage() {
  const sources = await allSources();
  const add = (text) => buttonLink("#/sources/new", text, "primary");
  const advice = "A source fetches from a folder, an API, a database, a bucket, an FTP server, a mailbox, Kafka or " +
    "a web site. What it brings is validated and loaded like any upload.";
  return [
    heading("Sources", "Places that Cubemill fetches data from.", sources.length > 0 && add("Add a source")),
    h("div.card", sources.length === 0
      ? empty("No sources yet", advice, add("Add your first source"))
      : table("Sources", [
          { title: "Source", cell: nameAndType },
          { title: "Last pull", cell: lastPull },
          { title: "Feeds", cell: specsFed },
          { title: "Pulls", cell: (each) => timing(each, sources) },
        ], sources)),
  ];
}

const nameAndType = (source) =>
  [row(link(sourceHref(source), source.name), sourceStatusBadge(source)), hint(typeOf(source.source_type).title)];

function lastPull({ last_run: run, failed_files: failed }) {
  if (!run) return hint("Never");
  const rows = counted(run.records, "row") + (run.errors ? `, ${run.errors.toLocaleString()} rejected` : "");
  const remark = run.error ?? (isIdle(run) ? "Nothing new" : rows);
  const failures = failed > 0 && row(badge("bad", `${counted(failed, "file")} failed`));
  return h("td.outcome", row(outcomeBadge(run), when(run.created_at)), hint(remark), failures);
}
