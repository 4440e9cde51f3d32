// One spec: its fields and rules, what is amiss in its rows, its lineage and its versions.

import { coverageCard } from "../components/coverage.js";
import { lineage } from "../components/lineage.js";
import { specEditor } from "../components/spec-editor.js";
import { unmatchedCard } from "../components/unmatched.js";
import { badge, button, buttonLink, card, confirmed, heading, hint, notes, row, table } from "../components/widgets.js";
import { post, remove, withQuery } from "../lib/api.js";
import { allSpecs, dataHref, findSpec, requireCurrent, specHref, specPath, versionsOf } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { TYPE_NAMES, counted, dateTime } from "../lib/format.js";
import { asText } from "../lib/json.js";
import { may } from "../lib/session.js";
import { viewHref, viewOfDataset } from "../lib/view.js";

const NOT_LIMITS = ["type", "format", "title", "description"];
const LIMIT_NAMES = { minimum: "at least", maximum: "at most", enum: "one of" };

export async function specPage({ id, query }) {
  const specs = await allSpecs();
  const spec = findSpec(specs, id);
  const versions = await versionsOf(spec);
  const latest = presentDocument(versions);
  const mayEdit = may("edit") && latest != null;
  if (query.has("edit") && mayEdit) {
    return [heading(`Edit ${spec.name}`, `Saving makes version ${spec.version + 1}.`), specEditor(spec, latest, specs)];
  }
  const isLinked = spec.isDerived || specs.some((each) => each.inputs.includes(spec.name));
  return [
    heading(spec.name, [badge(spec.kind, spec.kind), ` Version ${spec.version}, stored in `, h("code", spec.table)],
      mayEdit && [buttonLink(editHref(spec, latest), "Edit"), button("Delete", () => deleteSpec(spec))],
      !spec.isDerived && buttonLink(withQuery("#/files", { ingestion_name: spec.name }), "Its files"),
      !spec.isDerived && may("send") && buttonLink(withQuery("#/upload", { spec: spec.id }), "Upload a file"),
      may("read") && buttonLink(dataHref(spec.id), "Browse its data", "primary")),
    spec.description != null && h("p", spec.description),
    may("read") && [spec.expect && coverageCard(spec), unmatchedCard(spec)],
    card("Fields", fieldsTable(spec)),
    spec.rules.length > 0 && card("Rules", notes(spec.rules.map(ruleInWords))),
    isLinked && card("What feeds what", lineage(specs, spec)),
    versions.length > 0 && card("Versions", versions.toReversed().map(version)),
  ];
}

/** A dataset's new version may give only what changes, such as its description. */
function presentDocument(versions) {
  const documents = versions.map((each) => each.document);
  const lastWhole = documents.findLastIndex((each) => "measures" in each || "schema" in each || "input" in each);
  return documents.length ? Object.assign({}, ...documents.slice(lastWhole)) : null;
}

/** A dataset is edited where it could have been built, beside its preview, unless it says more than a view can. */
function editHref(spec, latest) {
  const view = spec.isDerived && viewOfDataset(spec, latest);
  if (!view) return `${specHref(spec.id)}?edit`;
  return viewHref(spec.from, { ...view, edited: { id: spec.id, pid: spec.pid, version: spec.version } });
}

async function rowCountOf(spec) {
  const { rows } = await post("query", { name: spec.id, measures: { total: { count: "*" } } });
  return rows[0]?.total ?? 0;
}

async function deleteSpec(spec) {
  const rows = await rowCountOf(spec);
  const consequence = spec.isDerived
    ? "Its table is deleted. The rows that it was worked out from stay."
    : `Its table, with ${counted(rows, "row")}, is deleted for good, as are its schedule and any waiting files.`;
  if (!(await confirmed(`Delete ${spec.name}?`, consequence, "Delete the spec"))) return;
  await requireCurrent(spec);
  const haveChanged = !spec.isDerived && (await rowCountOf(spec)) !== rows;
  if (haveChanged) throw new Error("Its rows have just changed, so nothing was deleted.");
  await remove(specPath(spec), { drop_data: true });
  location.hash = "#/specs";
}

function limitInWords([keyword, setting]) {
  const values = [setting].flat().map(asText).join(", ");
  return h("code.rule", `${LIMIT_NAMES[keyword] ?? `${keyword}:`} ${values}`);
}

function fieldsTable(spec) {
  const limits = ({ field, required }) => {
    const keywords = Object.entries(spec.schema?.properties?.[field] ?? {});
    return row(
      spec.key.includes(field) && badge("busy", "key"),
      required && badge("", "required"),
      keywords.filter(([keyword]) => !NOT_LIMITS.includes(keyword)).map(limitInWords),
      Object.hasOwn(spec.computed, field) && h("code.rule", `= ${spec.computed[field]}`),
    );
  };
  return table("Fields", [
    { title: "Field", cell: (column) => h("strong", column.field) },
    { title: "Type", cell: (column) => TYPE_NAMES[column.type] },
    ...(spec.isDerived ? [] : [{ title: "Limits", cell: limits }]),
  ], spec.columns);
}

function ruleInWords({ check, references, message, severity }) {
  return [
    check ? h("code", check) : `Its key is in ${references}`,
    severity === "warn" ? ", or the row loads with a warning" : ", or the row is rejected",
    message ? `: “${message}”` : ".",
  ];
}

const version = (each) =>
  h("details",
    h("summary", `Version ${each.version}, ${dateTime(each.created_at)}`),
    each.comment != null && hint(each.comment),
    h("pre", { tabindex: 0 }, JSON.stringify(each.document, null, 2)),
  );
