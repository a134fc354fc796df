// Play, step and scrub through frames, with the controls inside an element.

const FRAME_MILLISECONDS = 110;
const FIRST_FRAMES_MILLISECONDS = 500;

export function describeFrame({ iteration, moved, cost, converged }) {
  if (moved === null) return "Random start";
  const rows = `${moved.toLocaleString("en")} ${moved === 1 ? "row" : "rows"} moved`;
  const total = cost.toLocaleString("en", { maximumSignificantDigits: 6 });
  return `Iteration ${iteration}: ${converged ? "converged" : rows}, cost ${total}`;
}

/** `show` draws a frame. */
export function player(controls, frames, show) {
  const [play, back, step] = ["play", "back", "step"].map((name) =>
    controls.querySelector(`[name=${name}]`),
  );
  const slider = controls.querySelector("input");
  const last = frames.length - 1;
  let timer = null;

  function go(position) {
    slider.value = position;
    const frame = frames[slider.valueAsNumber];
    show(frame);
    controls.querySelector("output").value = describeFrame(frame);
    back.disabled = slider.valueAsNumber === 0;
    step.disabled = slider.valueAsNumber === last;
  }

  function pauseAt(position) {
    clearTimeout(timer);
    timer = null;
    play.textContent = "Play";
    go(position);
  }

  function playFrom(position) {
    if (position >= last) return pauseAt(last);
    go(position);
    play.textContent = "Pause";
    // Most of the change is in the first steps, so they stay up longer.
    const wait = Math.max(FRAME_MILLISECONDS, FIRST_FRAMES_MILLISECONDS / (1 + position / 2));
    timer = setTimeout(playFrom, wait, position + 1);
  }

  slider.max = last;
  slider.addEventListener("input", () => pauseAt(slider.valueAsNumber));
  back.addEventListener("click", () => pauseAt(slider.valueAsNumber - 1));
  step.addEventListener("click", () => pauseAt(slider.valueAsNumber + 1));
  play.addEventListener("click", () =>
    timer === null ? playFrom(slider.valueAsNumber % last) : pauseAt(slider.valueAsNumber),
  );
  go(0);
}
