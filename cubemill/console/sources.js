// The list of sources, and the words that all their pages share.

import { get } from "./api.js";
import { inWords } from "./cron-words.js";
import { h } from "./dom.js";
import { typeOf } from "./source-types.js";
import { badge, buttonLink, empty, heading, hint, link, row, table, when } from "./widgets.js";
import { counted } from "./words.js";

const STANDINGS = { INIT: ["", "not started"], ACTIVE: ["good", "active"], PAUSED: ["warn", "paused"] };
const OUTCOMES = {
  NOT_STARTED: ["warn", "waiting"],
  IN_PROGRESS: ["busy", "under way"],
  COMPLETE: ["good", "complete"],
  PARTIAL: ["warn", "partial"],
  ERROR: ["bad", "failed"],
};

export const sourceHref = (source) => `#/sources/${source.id}`;
export const sourcePath = (source) => `data_sources/${encodeURIComponent(source.id)}`;
export const standingBadge = (source) => badge(...STANDINGS[source.status]);
export const outcomeBadge = (pullOrFile) => badge(...OUTCOMES[pullOrFile.status]);

export const isIdle = (run) => run.status === "COMPLETE" && run.files === 0;

export async function allSources(page = 1) {
  const { data_sources: sources, next_page: next } = await get("data_sources", { expand: 1, page });
  return next ? [...sources, ...(await allSources(next))] : sources;
}

export function timing({ poll_schedule: rule, timezone, after }, sources) {
  const leader = sources.find((each) => each.id === after);
  const own = rule && inWords({ scheduled_at: rule, timezone });
  if (!leader) return own ?? "Only when asked";
  return [own ? `${own}, and after ` : "After ", link(sourceHref(leader), leader.name)];
}

export async function sourcesPage() {
  const sources = await allSources();
  const add = (text) => buttonLink("#/sources/new", text, "primary");
  const advice = "A source fetches from a folder, an API, a bucket, an FTP server, a mailbox, Kafka or a web site. " +
    "What it brings is checked and loaded like any upload.";
  return [
    heading("Sources", "Places that Cubemill fetches data from.", sources.length > 0 && add("Add a source")),
    h("div.card", sources.length === 0
      ? empty("No sources yet", advice, add("Add your first source"))
      : table("Sources", [
          { title: "Source", cell: nameAndType },
          { title: "Last pull", cell: lastPull },
          { title: "Feeds", cell: (each) => each.ingestion_name },
          { title: "Pulls", cell: (each) => timing(each, sources) },
        ], sources)),
  ];
}

const nameAndType = (source) =>
  [row(link(sourceHref(source), source.name), standingBadge(source)), hint(typeOf(source.source_type).title)];

function lastPull({ last_run: run, failed_files: failed }) {
  if (!run) return hint("Never");
  const brought = counted(run.records, "row") + (run.errors ? `, ${run.errors.toLocaleString()} rejected` : "");
  const remark = run.error ?? (isIdle(run) ? "Nothing new" : brought);
  const failures = failed > 0 && row(badge("bad", `${counted(failed, "file")} failed`));
  return h("td.outcome", row(outcomeBadge(run), when(run.created_at)), hint(remark), failures);
}
