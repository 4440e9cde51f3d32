// The entry point: draws the sidebar, and routes to a page by the part of the address after `#`.

import { icon } from "./components/icons.js";
import { empty, heading, link, notice, region } from "./components/widgets.js";
import { token, tokenEvents } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { capitalised, fromNow } from "./lib/format.js";
import { canKeepDigits } from "./lib/json.js";
import { ignoreRepeatedPresses } from "./lib/presses.js";
import { rolesInWords, scopeInWords } from "./lib/roles.js";
import { may, me, signIn, signInWithCode, signOut } from "./lib/session.js";
import { auditPage } from "./pages/audit.js";
import { credentialsPage } from "./pages/credentials.js";
import { dataPage } from "./pages/data.js";
import { filePage } from "./pages/file.js";
import { filesPage } from "./pages/files.js";
import { overviewPage } from "./pages/overview.js";
import { schedulesPage } from "./pages/schedules.js";
import { signInPage } from "./pages/sign-in.js";
import { sinkPage } from "./pages/sink.js";
import { sinksPage } from "./pages/sinks.js";
import { sourcePage } from "./pages/source.js";
import { sourcesPage } from "./pages/sources.js";
import { specPage } from "./pages/spec.js";
import { specsPage } from "./pages/specs.js";
import { tokenForm } from "./pages/token-form.js";
import { tokensPage } from "./pages/tokens.js";
import { uploadPage } from "./pages/upload.js";

// `list` answers #/name and `item` answers #/name/id. Each is given {id, query, signal} and gives its content.
const SECTIONS = [
  { name: "overview", needs: "read", list: overviewPage },
  { name: "upload", needs: "send", list: uploadPage },
  { name: "files", list: filesPage, item: filePage },
  { name: "data", needs: "read", list: dataPage, item: dataPage },
  { name: "specs", list: specsPage, item: specPage },
  { name: "schedules", needs: "read", list: schedulesPage },
  { name: "sources", needs: "administer", list: sourcesPage, item: sourcePage, startsGroup: true },
  { name: "sinks", needs: "administer", list: sinksPage, item: sinkPage },
  { name: "credentials", needs: "administer", list: credentialsPage },
  { name: "tokens", needs: "administer", list: tokensPage, item: tokenForm },
  { name: "audit", needs: "administer", list: auditPage },
];

// Aborted when the user leaves a page, so that the page stops polling.
let visit = new AbortController();

async function start() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) history.replaceState(null, "", "#/");
  let problem;
  const note = (error) => {
    problem ??= error.message;
  };
  // If the link no longer works, a tab that is signed in stays so.
  if (code) await signInWithCode(code).catch(note);
  if (token.get() && !me) await signIn(token.get()).catch(note);
  return me ? showPage() : askToSignIn(problem);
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
  visit = new AbortController();
  const { signal } = visit;
  const [, name, id, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)/);
  const sections = SECTIONS.filter((each) => !each.needs || may(each.needs));
  const section = name ? sections.find((each) => each.name === name) : sections[0];
  const page = (id ? section?.item : section?.list) ?? noSuchPage;
  const content = region();
  fill(document.body, sidebar(sections, section), h("main", content.element));
  scrollTo(0, 0);
  await content.show(() => page({ id: decodeURIComponent(id), query: new URLSearchParams(query), signal }));
  if (signal.aborted) return;
  if (!content.element.querySelector("h1")) content.element.prepend(heading(capitalised(section?.name ?? "not found")));
  const title = content.element.querySelector("h1");
  document.title = `${title.textContent} · Cubemill`;
  if (document.activeElement === document.body) title.focus({ preventScroll: true });
}

function sidebar(sections, current) {
  const entry = (section) =>
    h("a", { href: `#/${section.name}`, class: section.startsGroup && "starts-group", "aria-current": section === current && "page" },
      icon(section.name), capitalised(section.name));
  return h("header.sidebar",
    h("button.skip", { type: "button", onclick: () => document.querySelector("main h1")?.focus() }, "Skip to the page"),
    h("a.brand", { href: "#/" }, h("img", { src: "console/logo.svg", alt: "", width: 26, height: 26 }), "Cubemill"),
    h("nav", { "aria-label": "Pages" }, sections.map(entry)),
    h("div.account",
      h("div", h("strong", me.name), h("span", rolesInWords(me)), me.scope && h("span", scopeInWords(me.scope))),
      h("button", { type: "button", onclick: () => leave() }, "Sign out"),
    ),
  );
}

function updateRelativeTimes() {
  for (const time of document.querySelectorAll("time.relative")) time.textContent = fromNow(time.dateTime);
}

const noSuchPage = () =>
  empty("There is no such page", "The address is wrong, or your role does not allow it.", link("#/", "Start again"));

if (canKeepDigits) {
  tokenEvents.addEventListener("refused", ({ detail }) => {
    if (me) leave(detail);
    else token.forget();
  });
  addEventListener("hashchange", start);
  ignoreRepeatedPresses();
  setInterval(updateRelativeTimes, 20_000);
  // By default, the browser opens a file that is dropped outside the drop zone, in place of the console.
  for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
  start();
} else {
  fill(document.body, h("main", notice("bad", "This browser would round long numbers. Please update it.")));
}
