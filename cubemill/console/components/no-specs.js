// What a page shows while no spec is registered.

import { h } from "../lib/dom.js";
import { may } from "../lib/session.js";
import { buttonLink, empty } from "./widgets.js";

export function noSpecs() {
  if (!may("edit")) return h("div.card", empty("No specs yet", "An editor can register one."));
  return h("div.card", empty("No specs yet", "Upload a file, and Cubemill proposes a spec for it.",
    buttonLink("#/upload", "Infer a spec from a file", "primary")));
}
