// The rows that a dataset's joins find no match for.

import { get } from "../lib/api.js";
import { specHref, specPath } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { asText } from "../lib/json.js";
import { button, card, hint, link, notice, region, row, table } from "./widgets.js";

const PAGE_SIZE = 25;
const REASONS = { unmatched: "It is not there", ambiguous: "It is there more than once" };

const keysOf = (dataset, page, size) => get(`${specPath(dataset)}/unmatched`, { page, size });

/** A shared dataset hides its inputs, and so their keys. */
const showsKeys = (spec) => spec.inputs.length > 0;

/** A warning, with a link to the keys, for as long as the dataset has such rows. */
export function unmatchedNotice(dataset) {
  const place = region();
  if (!showsKeys(dataset)) return null;
  place.show(async () => {
    const { rows } = await keysOf(dataset, 1, 1);
    return rows > 0 && notice("warn", h("div",
      `${dataset.name} finds no match for ${counted(rows, "row")}. `, link(specHref(dataset.id), "See which")));
  });
  return place.element;
}

export function unmatchedCard(dataset) {
  const place = region();
  const turnTo = (page) => place.show(async () => {
    const { rows, keys, next_page: next } = await keysOf(dataset, page, PAGE_SIZE);
    return rows > 0 && card(["Rows with no match", hint(counted(rows, "row"))],
      hint("Until the dimension has their key, they are left out, or counted under an empty group."),
      keysTable(keys),
      (page > 1 || next != null) && row(
        button("Previous", () => turnTo(page - 1), { id: "previous-keys", disabled: page === 1 }),
        button("Next", () => turnTo(next), { id: "next-keys", disabled: !next })));
  });
  if (showsKeys(dataset)) turnTo(1);
  return place.element;
}

const keyInWords = (key) =>
  Object.entries(key).map(([name, value]) => `${name} ${value == null ? "is empty" : asText(value)}`).join(", ");

const keysTable = (keys) =>
  table("Rows with no match", [
    { title: "Key", cell: (each) => keyInWords(each.key) },
    { title: "Looked up in", cell: (each) => link(specHref(each.dimension), each.dimension) },
    { title: "Problem", cell: (each) => REASONS[each.reason] },
    { title: "Rows", numeric: true, cell: (each) => count(each.rows) },
  ], keys);
