// One spec: its fields, its lineage and its versions.

import { lineage } from "../components/lineage.js";
import { badge, buttonLink, card, heading, hint, row, table } from "../components/widgets.js";
import { withQuery } from "../lib/api.js";
import { allSpecs, dataHref, findSpec, versionsOf } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { TYPE_NAMES, dateTime } from "../lib/format.js";
import { asText } from "../lib/json.js";
import { may } from "../lib/session.js";

const NOT_RULES = ["type", "title", "description"];

export async function specPage({ id }) {
  const specs = await allSpecs();
  const spec = findSpec(specs, id);
  const versions = await versionsOf(spec);
  const isLinked = spec.isDerived || specs.some((each) => each.inputs.includes(spec.name));
  return [
    heading(spec.name, [badge(spec.kind, spec.kind), ` Version ${spec.version}, stored in `, h("code", spec.table)],
      !spec.isDerived && buttonLink(withQuery("#/files", { ingestion_name: spec.name }), "Its files"),
      !spec.isDerived && may("send") && buttonLink(withQuery("#/upload", { spec: spec.id }), "Upload a file"),
      may("read") && buttonLink(dataHref(spec.id), "Browse its data", "primary")),
    card("Fields", fieldsTable(spec)),
    isLinked && card("What feeds what", lineage(specs, spec)),
    versions.length > 0 && card("Versions", versions.toReversed().map(version)),
  ];
}

function fieldsTable(spec) {
  const rules = ({ field, required }) => {
    const keywords = Object.entries(spec.schema?.properties?.[field] ?? {})
      .filter(([name]) => !NOT_RULES.includes(name));
    return row(
      spec.key.includes(field) && badge("busy", "key"),
      required && badge("", "required"),
      keywords.map(([name, setting]) => h("code.rule", `${name}: ${asText(setting)}`)),
    );
  };
  return table("Fields", [
    { title: "Field", cell: (column) => h("strong", column.field) },
    { title: "Type", cell: (column) => TYPE_NAMES[column.type] },
    ...(spec.isDerived ? [] : [{ title: "Rules", cell: rules }]),
  ], spec.columns);
}

const version = (each) =>
  h("details",
    h("summary", `Version ${each.version}, ${dateTime(each.created_at)}`),
    each.comment != null && hint(each.comment),
    h("pre", { tabindex: 0 }, JSON.stringify(each.document, null, 2)),
  );
