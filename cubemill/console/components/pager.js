// Buttons that turn the pages of a list whose newest items come first.

import { button, row } from "./widgets.js";

/** `reply` is a page of the list, as the service gives it. A list of one page has no buttons. */
export function pager(noun, { page, next_page: next }, turnTo) {
  const to = (text, wanted) => button(`${text} ${noun}`, () => turnTo(wanted), { id: `${text} ${noun}`, disabled: !wanted });
  return (page > 1 || next != null) && row(to("Newer", page - 1), to("Older", next));
}
