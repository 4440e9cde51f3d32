// A part of a page that keeps itself up to date while the page is open.

import { notice, region } from "./widgets.js";

const SECONDS = { busy: 1, idle: 10 };

/**
 * Shows `view(found)` of what `fetch()` gives, and draws it again only when that has changed. It looks more often
 * while `isBusy(found)`, and not at all while the tab is hidden. Resolves to {element, refresh}.
 */
export async function liveRegion(signal, fetch, view, isBusy = () => false) {
  const [content, warning] = [region(), region()];
  let shown, timer, latest;

  async function refresh() {
    const request = Symbol();
    latest = request;
    clearTimeout(timer);
    const found = await fetch().catch((error) => error);
    if (request !== latest || signal.aborted) return;
    if (found instanceof Error) {
      if (shown === undefined) throw found;
      await warning.show(() => notice("warn", `This may be out of date. ${found.message}`));
      return lookAgain("idle");
    }
    await warning.show(() => null);
    const state = JSON.stringify(found);
    if (state !== shown) await content.show(() => view(found));
    shown = state;
    lookAgain(isBusy(found) ? "busy" : "idle");
  }

  function refreshIfVisible() {
    if (!document.hidden && !signal.aborted) refresh();
  }

  function lookAgain(pace) {
    timer = setTimeout(refreshIfVisible, 1000 * SECONDS[pace]);
  }

  await refresh();
  document.addEventListener("visibilitychange", refreshIfVisible, { signal });
  return { element: [warning.element, content.element], refresh };
}
