// The buttons, their keys, and the status line.

import { director } from "./director.js";
import { counted, find, setText } from "./page.js";

const KEYS = { Escape: "stop", ArrowLeft: "back", ArrowRight: "step", r: "reset", i: "improve" };
const figure = (cost) => cost.toLocaleString("en", { maximumSignificantDigits: 7 });
let nextSeed = 0;

/** The changes that begin a run from a start that has not been seen yet. */
function newStart() {
  return { start: { kind: find("#start").value, seed: nextSeed++ }, position: 0, improved: false };
}

const isUnderWay = ({ start, improved }) => start && !improved;
const isOver = () =>
  !isUnderWay(director.wanted) || (!director.isWaiting && director.shown.status.isLast);

export const actions = {
  run: () => director.run(isOver() ? newStart() : { position: director.wanted.position + 1 }),
  stop: () => director.stop(),
  step: () =>
    director.go(
      isUnderWay(director.wanted) ? { position: director.wanted.position + 1 } : newStart(),
    ),
  back() {
    const { improved, position } = director.wanted;
    director.go(improved ? { improved: false } : { position: Math.max(position - 1, 0) });
  },
  reset: () => director.go(newStart()),
  improve: () => director.go({ improved: true }, "Searching for better clusters"),
};

/** Change what is clustered. A run in progress begins again; a finished one gives way to the best. */
export function reconsider(changes, toBest = isOver()) {
  if (toBest)
    return director.go(
      { ...changes, start: null, position: 0, improved: false },
      "Finding clusters",
    );
  return director.amend({ ...changes, position: 0 });
}

function words({ view, status }, { noun }) {
  const { iteration, moved, cost, converged, isLast, plainCost } = status;
  if (view.improved) {
    const rival = view.start ? "plain iteration" : "the first search";
    const gain = (1 - cost / plainCost).toLocaleString("en", {
      style: "percent",
      maximumSignificantDigits: 2,
    });
    return cost < plainCost
      ? [
          `Improved: cost ${figure(cost)}, ${gain} lower than ${rival} (${figure(plainCost)})`,
          "The search also moves whole centres, which single steps cannot. Back undoes it.",
        ]
      : [
          `Nothing to improve: cost ${figure(cost)}, the same as ${rival}`,
          "The search found no better clusters. Reset tries another start.",
        ];
  }
  if (!view.start) {
    const title = `kmeld's answer with ${counted(view.k, "cluster")}`;
    return [
      `${title} · cost ${figure(cost)}`,
      "Click a cluster to see what it holds, or press Run to watch k-means from a random start.",
    ];
  }
  if (cost === null)
    return [
      "Iteration 0 · random start",
      `No ${noun} has a cluster yet. Press Step, and each joins its nearest centre.`,
    ];
  const line = `Iteration ${iteration} · ${counted(moved, noun)} moved · cost ${figure(cost)}`;
  if (converged)
    return [
      `${line} · converged`,
      "The centres have settled. Improve searches further; Reset tries another start.",
    ];
  if (isLast)
    return [
      `${line} · at the limit on iterations`,
      "Improve searches further; Reset tries another start.",
    ];
  return [
    line,
    `At each step, ${noun}s join their nearest centre, and centres move to the middle of their ${noun}s.`,
  ];
}

director.on.draw.push((shown, study) => {
  if (shown.study) nextSeed = Math.max(nextSeed, study.seed);
  const [status, hint] = words(shown, study);
  setText(find("#status"), status);
  setText(find("#hint"), hint);
});

director.on.change.push(() => {
  const { wanted, isRunning, isWaiting } = director;
  const enabled = {
    run: !isRunning,
    stop: isRunning || isWaiting,
    back: wanted.improved || wanted.position > 0,
    step: !(isUnderWay(wanted) && isOver()),
    improve: !wanted.improved,
  };
  for (const [name, isEnabled] of Object.entries(enabled)) find(`#${name}`).disabled = !isEnabled;
  // A screen reader would otherwise read out every step.
  find("#status").ariaBusy = isRunning;
});

for (const [name, action] of Object.entries(actions))
  find(`#${name}`).addEventListener("click", action);

// After a click with the mouse, keys should be shortcuts again, not go to that control.
let isUsingMouse = false;
addEventListener("pointerdown", () => (isUsingMouse = true));
addEventListener(
  "change",
  ({ target }) => isUsingMouse && target.matches("select") && target.blur(),
);
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Tab") isUsingMouse = false;
  const isTyping = target.matches("select, input:not([type=checkbox], [type=radio], [type=range])");
  const hasOwnUse = key === " " ? "button, input, summary" : key.startsWith("Arrow") && "input";
  if (event.ctrlKey || event.metaKey || event.altKey || find("#workspace").hidden) return;
  if (isTyping || (hasOwnUse && !isUsingMouse && target.matches(hasOwnUse))) return;
  const name =
    key === " " ? (director.isRunning ? "stop" : "run") : (KEYS[key] ?? KEYS[key.toLowerCase()]);
  if (!name) return;
  event.preventDefault();
  if (isUsingMouse) target.blur();
  find(`#${name}`).click();
});
