// A question from the service: a sentence, and a button for each answer.

import { h } from "../lib/dom.js";
import { plainReason } from "../lib/reasons.js";
import { button, notice, row, toast } from "./widgets.js";

/** No answer is the default, because only the sender knows which is meant. */
export const questionNotice = (sentence, choices, answer) => notice("warn", question(sentence, choices, answer));

const question = (sentence, choices, answer) =>
  h(
    "div.stack.question",
    h("div", plainReason(sentence)),
    row(choices.map((choice) => button(choice.label, () => answer(choice)))),
  );

/** Makes a request. If it is refused with a question, each answer makes it again with that answer's options. */
export async function asking(request, options = {}) {
  try {
    await request(options);
  } catch (error) {
    if (!error.choices?.length) throw error;
    const answer = (choice) => asking(request, { ...options, ...choice.options });
    toast("warn", question(error.message, error.choices, answer));
  }
}

/** The answers given about a file that is not yet sent, each as a chip that takes it back. */
export function answerList(onChange) {
  const element = h("div.row");
  let answers = [];

  function set(choices) {
    answers = choices;
    element.replaceChildren(...answers.map(chip));
  }

  function chip(choice) {
    const onclick = () => {
      set(answers.filter((each) => each !== choice));
      onChange();
    };
    return h("button.chip", { type: "button", "aria-label": `Take back: ${choice.label}`, onclick }, choice.label);
  }

  return {
    element,
    options: () => Object.assign({}, ...answers.map((choice) => choice.options)),
    add(choice) {
      set([...answers, choice]);
      return onChange();
    },
    /** Drops the answers that set one of these options, or with no names all of them. */
    forget(names) {
      set(names ? answers.filter((choice) => !names.some((name) => name in choice.options)) : []);
    },
  };
}
