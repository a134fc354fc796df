// Small things that every part of the page uses.

import { element } from "./mapgrid.js";

export const find = (selector) => document.querySelector(selector);
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", onClick);
  return made;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** An abandoned request is no error, and a lost server has a notice of its own. */
export function showError(error) {
  if (error.name === "AbortError" || error.name === "LostError") return;
  find("#error span").textContent = error.message;
  find("#error").hidden = false;
}

export const clearError = () => (find("#error").hidden = true);
find("#error button").addEventListener("click", clearError);

const waits = new Set();

/** Say what is being waited for, unless it is over at once. */
export async function busy(words, promise) {
  const wait = {};
  const show = () => {
    const text = [...waits].findLast((each) => each.text)?.text;
    find("#busy").hidden = !text;
    find("#busy").textContent = text ?? "";
  };
  const say = (text) => () => {
    wait.text = text;
    show();
  };
  const timers = [
    setTimeout(say(`${words}…`), 400),
    setTimeout(
      say(`${words}… Large data takes a while, and so does kmeld's first run on a computer.`),
      5000,
    ),
  ];
  waits.add(wait);
  try {
    return await promise;
  } finally {
    timers.forEach(clearTimeout);
    waits.delete(wait);
    show();
  }
}
