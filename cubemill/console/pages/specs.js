// All specs, and what feeds what.

import { lineage } from "../components/lineage.js";
import { noSpecs } from "../components/no-specs.js";
import { badge, buttonLink, card, heading, hint, link, table } from "../components/widgets.js";
import { allSpecs, dataHref, specHref } from "../lib/catalog.js";
import { may } from "../lib/session.js";

export async function specsPage() {
  const specs = await allSpecs();
  const title = heading("Specs", "A spec says what a table's rows must look like, or how they are derived.",
    may("edit") && specs.length > 0 && [
      buttonLink("#/data", "Build a dataset"),
      buttonLink("#/upload?new", "New spec from a file"),
    ]);
  if (specs.length === 0) return [title, noSpecs()];
  const linked = specs.filter((spec) => spec.isDerived || specs.some((each) => each.inputs.includes(spec.name)));
  return [
    title,
    card("What feeds what", linked.length ? lineage(linked) : hint("No dataset is derived from these specs yet.")),
    card("All specs", table("Specs", [
      { title: "Name", cell: (spec) => link(specHref(spec.id), spec.name) },
      { title: "Kind", cell: (spec) => badge(spec.kind, spec.kind) },
      { title: "Fields", numeric: true, cell: (spec) => spec.columns.length },
      { title: "Version", numeric: true, cell: (spec) => spec.version },
      { title: "Rows come from", cell: origin },
      ...(may("read") ? [{ title: "Data", cell: (spec) => link(dataHref(spec.id), "Browse") }] : []),
    ], specs)),
  ];
}

const origin = (spec) => spec.inputs.join(", ") || (spec.isDerived ? "another project" : "files and requests");
