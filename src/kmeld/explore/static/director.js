// What is wanted on screen, and what is there. Controls change the first; the rest follows.
// A view is Python's `View`. Only the reply for the newest one is ever drawn.

import { busy, clearError, showError } from "./page.js";
import { Channel } from "./server.js";

const REST_MILLISECONDS = 120;

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const nextPaint = () => (document.hidden ? pause(0) : new Promise(requestAnimationFrame));

class Director {
  wanted = null;
  /** The server's reply for what is on screen. */
  shown = null;
  study = null;
  isRunning = false;
  isWaiting = false;
  /** The least time for a step, in milliseconds. */
  pace = 0;
  /** Functions to call: when a reply is to be drawn, when anything changed, and when all is still. */
  on = { draw: [], change: [], rest: [], failure: [] };
  #channel = new Channel();
  #turn = 0;
  #drawing = Promise.resolve();

  /** How any question about what is on screen begins. */
  get context() {
    const { view, episode } = this.shown ?? {};
    return { view, shown: { study: this.study?.id, episode, axes: view?.axes } };
  }

  open(source) {
    this.shown = this.study = this.wanted = null;
    return this.go({ source }, "Finding clusters");
  }

  async go(changes, words = "Working") {
    const turn = this.#begin(false);
    if (await this.#show(turn, changes, words)) this.#rest(turn);
  }

  /** Take steps to the end, after these changes. */
  async run(changes) {
    const turn = this.#begin(true);
    let delay = null;
    while (await this.#show(turn, changes, "Running", delay)) {
      const { status, view } = this.shown;
      if (status.isLast) return this.#rest(turn);
      // Most of the change is in the first steps, so they stay up longer.
      const least = this.pace * Math.max(1, 3 - view.position / 2);
      delay = Promise.all([pause(least), this.#drawing.then(nextPaint)]);
      changes = { position: view.position + 1 };
    }
  }

  /** Make changes without starting or stopping anything. */
  amend(changes) {
    return this.isRunning ? this.run(changes) : this.go(changes);
  }

  /** Keep what is on screen, and drop whatever was on its way. */
  stop() {
    this.#channel.abandon();
    this.wanted = this.shown?.view ?? null;
    this.isWaiting = false;
    this.#rest(++this.#turn);
  }

  #begin(isRunning) {
    clearError();
    this.isRunning = isRunning;
    return ++this.#turn;
  }

  /** Whether the reply was drawn and is still the newest. */
  async #show(turn, changes, words, delay = null) {
    this.wanted = { ...this.wanted, ...changes };
    this.isWaiting = true;
    this.#tell("change");
    try {
      const asked = this.#channel.ask("show", { ...this.context, view: this.wanted });
      const [reply] = await Promise.all([busy(words, asked), delay, this.#drawing]);
      if (turn !== this.#turn) return false;
      [this.shown, this.wanted, this.study] = [reply, reply.view, reply.study ?? this.study];
      this.isWaiting = false;
      this.#drawing = Promise.all(this.#tell("draw")).catch(showError);
      this.#tell("change");
      // In a run, the server works on the next step while this one is drawn.
      if (!this.isRunning) await this.#drawing;
      return turn === this.#turn;
    } catch (error) {
      if (turn !== this.#turn) return false;
      this.stop();
      showError(error);
      this.#tell("failure");
      return false;
    }
  }

  async #rest(turn) {
    this.isRunning = false;
    this.#tell("change");
    await Promise.all([pause(REST_MILLISECONDS), this.#drawing]);
    if (turn === this.#turn && this.shown) this.#tell("rest");
  }

  #tell(event) {
    return this.shown || event === "failure"
      ? this.on[event].map((each) => each(this.shown, this.study))
      : [];
  }
}

export const director = new Director();
