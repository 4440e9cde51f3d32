// The audit log: who changed what, and when. Its filters and its page are in the address.

import { dropDown, textBox } from "../components/controls.js";
import { pager } from "../components/pager.js";
import { badge, field, form, heading, hint, link, listTable, region } from "../components/widgets.js";
import { allOf, get, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalised, dateTime } from "../lib/format.js";
import { asText } from "../lib/json.js";
import { rolesInWords, scopeInWords } from "../lib/roles.js";

const PAGE_SIZE = 50;
const FILTERS = ["actor", "action", "subject", "outcome", "from", "to", "page"];
const OUTCOMES = { done: ["good", "done"], refused: ["bad", "refused"], unknown: ["warn", "not known"] };

// An action is named as "source.pause". Each has words for both parts; one that lacks them is shown as it is named.
const THINGS = {
  spec: "spec", file: "file", pipeline: "pipeline", schedule: "schedule", source: "source", sink: "sink",
  credentials: "credentials", extractor: "extractor", token: "token", db_user: "database user", shipping: "move to a bucket",
};
const VERBS = {
  create: "Made", update: "Changed", delete: "Deleted", set: "Set", pause: "Paused", resume: "Resumed", run: "Ran",
  activate: "Activated", pull: "Pulled from", reset: "Started over", ingest: "Fetched a file again from", send: "Sent to",
  revoke: "Revoked", rebuild: "Rebuilt", replace: "Replaced", reingest: "Loaded again", move: "Moved", tag: "Tagged",
  roll_back: "Rolled back", change_state: "Paused or resumed",
};
const DETAILS = {
  scheduled_at: "rule", poll_schedule: "rule", schedule: "rule", timezone: "time zone", ingestion_name: "spec",
  source_type: "type", sink_type: "type", pipeline_type: "type", expires_at: "ends", drop_data: "with its rows",
};
const PAGES = { file: "files", source: "sources", sink: "sinks" };

export async function auditPage({ query }) {
  const filters = Object.fromEntries(FILTERS.map((name) => [name, query.get(name)]));
  const content = region();
  const names = await namesByNumber();

  function show(page) {
    filters.page = page > 1 ? page : null;
    history.replaceState(null, "", withQuery("#/audit", filters));
    const { from, to, ...others } = filters;
    return content.show(async () => {
      const found = await get("audit", { ...others, since: startOfDay(from), until: startOfDay(to, 1), size: PAGE_SIZE });
      return [found.entries.length ? entriesTable(found.entries, names) : hint("No entry matches."), pager("entries", found, show)];
    });
  }

  const things = Object.entries(THINGS).map(([name, words]) => [name, capitalised(words)]);
  const outcomes = Object.entries(OUTCOMES).map(([name, [, words]]) => [name, capitalised(words)]);
  await show(Number(filters.page));
  return [
    heading("Audit log", "Every change to specs, schedules, sources and tokens, and every file that was replaced or undone."),
    h("div.card",
      h("div.filters", form("Filter", () => show(1),
        field("Who", textBox(filters, "actor")),
        field("What", dropDown(filters, "action", [["", "Anything"], ...things])),
        field("Its name or number", textBox(filters, "subject")),
        field("Outcome", dropDown(filters, "outcome", [["", "Any"], ...outcomes])),
        field("From", textBox(filters, "from", { type: "date" })),
        field("To", textBox(filters, "to", { type: "date" })))),
      content.element),
  ];
}

/** The moment at which a day, or one some days after it, starts in the browser's time zone. */
function startOfDay(day, daysLater = 0) {
  if (!day) return null;
  const start = new Date(`${day}T00:00`);
  start.setDate(start.getDate() + daysLater);
  return start.toISOString();
}

/** The log has the number of a source, a sink, credentials or a token. This gives the names of those that still exist. */
async function namesByNumber() {
  const lists = { source: "data_sources", sink: "data_sinks", credentials: "data_credentials", token: "tokens" };
  const namesIn = async ([thing, list]) => (await allOf(list)).map(({ id, name }) => [`${thing} ${id}`, name]);
  return new Map((await Promise.all(Object.entries(lists).map(namesIn))).flat());
}

const entriesTable = (entries, names) =>
  listTable("Audit log", [
    { title: "What", cell: (entry) => h("td.outcome", actionInWords(entry, names), hint(detailsInWords(entry.details))) },
    { title: "Who", cell: ({ actor }) => h("td.name", actor) },
    { title: "When", cell: ({ at }) => h("time", { datetime: at }, dateTime(at)) },
    { title: "Outcome", cell: ({ outcome }) => badge(...OUTCOMES[outcome]) },
  ], entries);

function actionInWords({ action, subject }, names) {
  if (action === "apply") return "Applied a folder of definitions";
  const [thing, verb] = action.split(".");
  const isNumber = /^\d+$/.test(subject) && !["create", "move"].includes(verb);
  const name = isNumber && names.get(`${thing} ${subject}`);
  const text = name ? `${subject}, ${name}` : subject;
  const hasPage = isNumber && thing in PAGES && (name || thing === "file");
  const words = action === "file.delete" ? "Undid file" : `${VERBS[verb] ?? verb} ${THINGS[thing] ?? thing}`;
  return [`${words} `, hasPage ? link(`#/${PAGES[thing]}/${subject}`, text) : h("strong", text)];
}

/** A refused entry has whatever was sent, so its roles and scope may be of any shape. */
function detailsInWords(details) {
  const words = ([name, value]) => {
    const label = DETAILS[name] ?? name.replaceAll("_", " ");
    return asText(value) === "true" ? label : `${label}: ${valueInWords(name, value)}`;
  };
  return Object.entries(details).filter(([, value]) => value != null && asText(value) !== "false").map(words).join(" · ");
}

function valueInWords(name, value) {
  try {
    if (name === "role") return rolesInWords({ role: value });
    if (name === "scope") return scopeInWords(value);
  } catch {
    // It is shown as it was sent.
  }
  return [value].flat().map(asText).join(", ");
}
