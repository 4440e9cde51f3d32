// The frame around the pages, and the choice of page by the part of the address after `#`.

import { token, tokenEvents } from "./api.js";
import { dataPage } from "./data.js";
import { fill, h } from "./dom.js";
import { filePage } from "./file.js";
import { filesPage } from "./files.js";
import { icon } from "./icons.js";
import { canKeepDigits } from "./json.js";
import { overviewPage } from "./overview.js";
import { schedulesPage } from "./schedules.js";
import { may, me, signIn, signInWithCode, signOut } from "./session.js";
import { signInPage } from "./sign-in.js";
import { sourcePage } from "./source.js";
import { sourcesPage } from "./sources.js";
import { specPage } from "./spec.js";
import { specsPage } from "./specs.js";
import { uploadPage } from "./upload.js";
import { empty, link, notice, region } from "./widgets.js";
import { capitalised } from "./words.js";

// `list` answers #/name and `item` answers #/name/id. Each is given {id, query, signal} and gives its content.
const SECTIONS = [
  { name: "overview", needs: "read", list: overviewPage },
  { name: "upload", needs: "send", list: uploadPage },
  { name: "sources", needs: "administer", list: sourcesPage, item: sourcePage },
  { name: "files", list: filesPage, item: filePage },
  { name: "data", needs: "read", list: dataPage, item: dataPage },
  { name: "specs", list: specsPage, item: specPage },
  { name: "schedules", needs: "read", list: schedulesPage },
];

let visit = new AbortController();

async function start() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) history.replaceState(null, "", "#/");
  try {
    if (code) await signInWithCode(code);
    else if (token.get() && !me) await signIn(token.get());
  } catch (error) {
    return askToSignIn(error.message);
  }
  return me ? showPage() : askToSignIn();
}

function askToSignIn(problem) {
  visit.abort();
  document.title = "Sign in · Cubemill";
  fill(document.body, signInPage(problem, showPage));
}

function leave(problem) {
  signOut();
  askToSignIn(problem);
}

async function showPage() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [, name, id, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)/);
  const sections = SECTIONS.filter((each) => !each.needs || may(each.needs));
  const section = name ? sections.find((each) => each.name === name) : sections[0];
  const page = (id ? section?.item : section?.list) ?? noSuchPage;
  const content = region();
  fill(document.body, sidebar(sections, section), h("main", content.element));
  scrollTo(0, 0);
  await content.show(() => page({ id: decodeURIComponent(id), query: new URLSearchParams(query), signal }));
  if (signal.aborted) return;
  const title = content.element.querySelector("h1");
  document.title = title ? `${title.textContent} · Cubemill` : "Cubemill";
  if (document.activeElement === document.body) title?.focus({ preventScroll: true });
}

function sidebar(sections, current) {
  const entry = (section) =>
    h("a", { href: `#/${section.name}`, "aria-current": section === current && "page" },
      icon(section.name), capitalised(section.name));
  return h("header.sidebar",
    h("a.brand", { href: "#/" }, h("img", { src: "console/logo.svg", alt: "", width: 26, height: 26 }), "Cubemill"),
    h("nav", { "aria-label": "Pages" }, sections.map(entry)),
    h("div.account",
      h("div", h("strong", me.name), h("span", `Role: ${me.role}`)),
      h("button", { type: "button", onclick: () => leave() }, "Sign out"),
    ),
  );
}

const noSuchPage = () =>
  empty("There is no such page", "The address is wrong, or your role does not allow it.", link("#/", "Start again"));

if (canKeepDigits) {
  tokenEvents.addEventListener("refused", ({ detail }) => (me ? leave(detail) : token.forget()));
  addEventListener("hashchange", start);
  // A file dropped beside its target would replace the console.
  for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
  start();
} else {
  fill(document.body, h("main", notice("bad", "This browser would round long numbers. Please update it.")));
}
