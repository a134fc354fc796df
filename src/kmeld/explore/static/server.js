// Requests to the server, and the notice when it is gone.

import { find } from "./page.js";

const HEARTBEAT_MILLISECONDS = 2000;
const tab = crypto.randomUUID();

export async function request(path, options = {}) {
  const response = await fetch(`api/${path}`, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    return null;
  });
  // A new server on the same port refuses the old token.
  const isLost = !response || response.status === 403 || response.status === 503;
  find("#lost").hidden = !isLost;
  if (isLost) throw new DOMException("The server is gone.", "LostError");
  if (!response.ok) throw new Error((await response.json()).error);
  return response.headers.get("content-type") === "application/json"
    ? response.json()
    : response.blob();
}

export const ask = (question, given, signal) =>
  request(`${tab}/${question}`, { method: "POST", body: JSON.stringify(given), signal });

/** Requests of which only the newest counts. Abandoning one also stops the server's work on it. */
export class Channel {
  #controller = new AbortController();

  abandon() {
    this.#controller.abort();
    this.#controller = new AbortController();
    return this.#controller.signal;
  }

  async send(start) {
    const signal = this.abandon();
    const answer = await start(signal);
    signal.throwIfAborted();
    return answer;
  }

  ask(question, given) {
    return this.send((signal) => ask(question, given, signal));
  }
}

setInterval(() => request("hello").catch(() => {}), HEARTBEAT_MILLISECONDS);
addEventListener("pagehide", () =>
  fetch(`api/${tab}/close`, { method: "POST", keepalive: true }).catch(() => {}),
);
