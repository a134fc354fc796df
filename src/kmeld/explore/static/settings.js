// The side panel: k and its curve, the start, the distance, the columns and the limits.

import { actions, reconsider } from "./controls.js";
import { director } from "./director.js";
import { element } from "./mapgrid.js";
import { button, find, setText, showError } from "./page.js";
import { Channel } from "./server.js";

const LIMITS = ["size_min", "size_max"];
const WITHOUT_COLUMNS = {
  baskets: "Each row is a list of items, and all items are in use.",
  embeddings: "The embedding is used as it is.",
};
const [slider, curve] = [find("#k"), find("#curve")];
const curves = new Channel();
let [curveOf, source, filledFor] = [];

const changeSetup = (changes) => reconsider({ setup: { ...director.wanted.setup, ...changes } });
const boxes = () => [...find("#columns").querySelectorAll("input")];

function columnBox({ name }) {
  return element(
    "label",
    "",
    Object.assign(element("input", ""), { type: "checkbox", value: name }),
    " ",
    name,
  );
}

function layOut({ view }, study) {
  if (source !== view.source) {
    source = view.source;
    // Uniform starts make maps grow out of noise, but lie far from rows that are mostly zeros.
    const usual = study.isByColumn || study.kind === "table" ? "uniform" : "random";
    find("#start").value = study.init === "k-means++" ? usual : study.init;
    const reason =
      WITHOUT_COLUMNS[study.kind] ?? "There are too many to list. Choose some with --columns.";
    find("#columns div").replaceChildren(
      ...(study.columns.length ? study.columns.map(columnBox) : [element("p", "caption", reason)]),
    );
  }
  find("#truth").replaceChildren(
    new Option("nothing", ""),
    ...study.classes.map((name) => new Option(name, name)),
  );
  find("#notes").replaceChildren(...study.notes.map((note) => element("li", "", note)));
  curve.hidden = true;
  find("#curve-note").textContent = "Trying other numbers of clusters…";
}

/** Make the controls agree with the screen: after a change, and after one that was refused. */
function fill({ view }, study) {
  if (director.isWaiting || filledFor === JSON.stringify([study.id, view.k])) return;
  filledFor = JSON.stringify([study.id, view.k]);
  slider.min = study.ks[0];
  slider.max = Math.min(study.ks[1], Math.max(study.usualMostK, view.k));
  slider.value = find("#k-value").value = view.k;
  find("#metric").value = study.metric;
  setText(find("#metric-note"), find("#metric").selectedOptions[0].dataset.about);
  find("#truth").value = study.truth ?? "";
  for (const limit of LIMITS) find(`#${limit}`).value = view.setup[limit] ?? "";
  boxes().forEach((box, at) => {
    const { name, used, fixed, note } = study.columns[at];
    Object.assign(box, { checked: used, disabled: fixed });
    box.parentNode.title = `${name}: ${note}`;
  });
}

async function showCurve({ view }, study) {
  if (curveOf === `${study.id} ${view.k}`) return;
  curveOf = `${study.id} ${view.k}`;
  const { spec, note, pick } = await curves.ask("curve", director.context);
  curve.hidden = false;
  await curve.show(spec);
  const suggestion =
    pick === view.k
      ? `${pick} is kmeld's pick.`
      : button("link", () => showBest(pick), `Go to kmeld's pick, ${pick}.`);
  find("#curve-note").replaceChildren(note, " ", suggestion);
}

function showBest(k) {
  const [least, most] = director.study.ks;
  reconsider({ k: Math.min(Math.max(k, least), most) }, true);
}

director.on.draw.push((shown, study) => {
  if (shown.study) layOut(shown, study);
  showCurve(shown, study).catch((error) => {
    if (error.name === "Error") find("#curve-note").textContent = error.message;
    else showError(error);
  });
});
director.on.change.push(fill);

function whenChanged(selector, event, act) {
  find(selector).addEventListener(event, ({ target }) => {
    filledFor = null;
    act(target);
  });
}

whenChanged("#k", "input", () => {
  find("#k-value").value = slider.value;
  reconsider({ k: slider.valueAsNumber });
});
const setPace = () => (director.pace = Number(find("#speed").value));
find("#speed").addEventListener("change", setPace);
setPace();
whenChanged("#start", "change", actions.reset);
whenChanged("#metric", "change", ({ value }) => changeSetup({ metric: value }));
whenChanged("#truth", "change", ({ value }) => changeSetup({ truth: value || null }));
for (const limit of LIMITS)
  whenChanged(`#${limit}`, "change", ({ value }) =>
    changeSetup({ [limit]: value ? Number(value) : null }),
  );
whenChanged("#columns", "change", (box) => {
  const columns = boxes()
    .filter((each) => each.checked)
    .map((each) => each.value);
  if (columns.length)
    return reconsider({ setup: { ...director.wanted.setup, columns }, swaps: [] });
  box.checked = true;
  showError(new Error("At least one column must stay in use. Tick another first."));
});

curve.addEventListener("click", async ({ clientX }) => {
  const view = await curve.view;
  const x =
    clientX -
    curve.querySelector("svg").getBoundingClientRect().left -
    view.origin()[0] -
    view.padding().left;
  showBest(Math.round(view.scale("x").invert(x)));
});
