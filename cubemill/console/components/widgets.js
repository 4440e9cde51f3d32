// The pieces that pages are made of.

import { fill, h } from "../lib/dom.js";
import { count, dateTime, fromNow } from "../lib/format.js";

export const link = (href, ...text) => h("a", { href }, text);
export const buttonLink = (href, text, tone) => h("a.button", { href, class: tone }, text);
export const badge = (tone, text) => h("span.badge", { class: tone }, text);
export const hint = (...text) => h("p.hint", text);
export const row = (...children) => h("div.row", children);
export const when = (time) => h("time.relative", { datetime: time, title: dateTime(time) }, fromNow(time));
export const field = (label, control) => h("label.field", h("span", label), control);
export const notes = (sentences) => sentences.length > 0 && h("ul.notes", sentences.map((each) => h("li", each)));
export const empty = (title, advice, action) => h("div.empty", h("strong", title), hint(advice), action);

export const notice = (tone, ...content) =>
  h("div.notice", { class: tone, role: tone === "bad" ? "alert" : "status" }, content);

export const heading = (title, subtitle, ...actions) =>
  h("div.heading", h("div", h("h1", { tabindex: -1 }, title), hint(subtitle)), row(actions));

/** `title` is a text, or a list of it and the controls that go beside it. */
export function card(title, ...content) {
  const [text, ...controls] = [title].flat();
  return h("section.card", { "aria-label": text }, h("header", h("h2", text), row(controls)), content);
}

export const figure = (label, number, detail, tone) =>
  h("div.figure", { class: number > 0 && tone }, h("span", label), h("strong", count(number)), hint(detail));

/** `options` are pairs of a value and its text. */
export function select(options, chosen, attributes = {}) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, options.map(option));
}

/** A column is {title, cell(item), numeric?, sort?}; `cell` gives a cell's content, or a whole `td`. */
export function table(label, columns, items) {
  const head = ({ title, numeric, sort }) =>
    h("th", { scope: "col", class: numeric && "numeric", "aria-sort": sort }, title);
  const cell = (item, column) => {
    const content = column.cell(item);
    const td = content instanceof HTMLTableCellElement ? content : h("td", content);
    if (typeof column.title === "string") td.dataset.title = column.title;
    td.classList.toggle("numeric", Boolean(column.numeric));
    return td;
  };
  return scroller(label,
    h("table", { "aria-label": label },
      h("thead", h("tr", columns.map(head))),
      h("tbody", items.map((item) => h("tr", columns.map((column) => cell(item, column))))),
    ),
  );
}

/** A table of things, not of figures. On a phone each becomes a block, so that no column or button is out of view. */
export function listTable(label, columns, items) {
  const element = table(label, columns, items);
  element.classList.add("list-table");
  for (const td of element.querySelectorAll("td")) td.dataset.title = columns[td.cellIndex].title;
  return element;
}

/** A scrolling box. It takes the focus, so that it can be scrolled by keyboard. */
export const scroller = (label, content) =>
  h("div.scroller", { tabindex: 0, role: "group", "aria-label": label }, content);

/** A button that cannot be pressed again while its action runs. */
export function button(text, action, attributes = {}) {
  const element = h("button.button", { type: "button", onclick: () => busyWith(element, action), ...attributes }, text);
  return element;
}

export function form(submitText, action, ...fields) {
  const submit = h("button.button.primary", submitText);
  const onsubmit = (event) => {
    event.preventDefault();
    busyWith(submit, action);
  };
  return h("form", { onsubmit }, fields, submit);
}

async function busyWith(element, action) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  document.querySelector(".toast")?.remove();
  try {
    await action();
  } catch (error) {
    toast("bad", error.message);
  } finally {
    element.ariaBusy = null;
  }
}

/** A message that stays until it is dismissed, another action starts or the page changes. */
export function toast(tone, ...content) {
  document.querySelector(".toast")?.remove();
  const dismiss = h("button.plain", { type: "button", "aria-label": "Dismiss", onclick: () => element.remove() }, "×");
  const element = h("div.toast", notice(tone, h("div", content), dismiss));
  document.body.append(element);
}

/** Asks in a dialog, and resolves to whether the user agreed. */
export function confirmed(question, consequence, verb) {
  const answer = (text, value, tone) => button(text, () => dialog.close(value), { class: tone });
  const dialog = h("dialog.card", { "aria-label": question },
    h("h2", question), h("p", consequence), row(answer("Cancel", ""), answer(verb, "yes", "danger")));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}

/** A place for content that must be fetched. Only the latest request is shown, whichever ends first. */
export function region() {
  const element = h("div.region", { tabindex: -1 });
  let latest;

  function put(content) {
    const focused = element.contains(document.activeElement) && document.activeElement;
    const opened = [...element.querySelectorAll("details[id][open]")];
    fill(element, content);
    for (const { id } of opened) document.getElementById(id)?.setAttribute("open", "");
    if (focused) successorOf(focused).focus({ preventScroll: true });
  }

  /** What takes the focus from a control that has been drawn again or has gone: itself, its row, or the region. */
  function successorOf(control) {
    const sameLink = control.href && [...element.querySelectorAll("a")].find((each) => each.href === control.href);
    const sameRow = document.getElementById(control.closest("[id][tabindex='-1']")?.id);
    return document.getElementById(control.id) ?? (sameLink || sameRow || element);
  }

  /** Shows what `build()` gives. Until then it shows `waitingText`, or without one the old content, dimmed. */
  async function show(build, waitingText) {
    const request = Symbol();
    latest = request;
    element.ariaBusy = "true";
    if (waitingText) put(h("p.waiting", { role: "status" }, waitingText));
    let content;
    try {
      content = await build();
    } catch (error) {
      content = notice("bad", h("div", error.message), button("Try again", () => show(build, waitingText)));
    }
    if (request !== latest) return;
    element.ariaBusy = null;
    put(content);
  }

  return { element, show };
}
