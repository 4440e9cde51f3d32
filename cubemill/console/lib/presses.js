// Makes a double click, or an Enter key that is held down, count as one press.
// By the time of the second, the page may have changed: Resume may be where Pause was, or a dialog's Delete.

export function ignoreRepeatedPresses() {
  addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("button, a")) ignore(event);
  }, { capture: true });
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && !event.target.closest("textarea")) ignore(event);
  }, { capture: true });
}

function ignore(event) {
  event.preventDefault();
  event.stopPropagation();
}
