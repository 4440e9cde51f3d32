// All specs, and what feeds what.

import { allSpecs, dataHref, specHref } from "./catalog.js";
import { h } from "./dom.js";
import { lineage } from "./lineage.js";
import { may } from "./session.js";
import { badge, buttonLink, card, empty, heading, hint, link, table } from "./widgets.js";

export async function specsPage() {
  const specs = await allSpecs();
  const title = heading("Specs", "A spec says what a table's rows must look like, or how they are derived.");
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

export const noSpecs = () =>
  h("div.card", may("edit")
    ? empty("No specs yet", "Upload a file, and Cubemill proposes a spec for it.",
        buttonLink("#/upload", "Infer a spec from a file", "primary"))
    : empty("No specs yet", "An editor can register one."));
