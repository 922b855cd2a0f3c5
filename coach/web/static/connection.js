// Talking to the server. Inputs wait their turn, and each is either stored or refused in words.

import { notify } from "./dom.js";

const PATIENCE_MS = 15000;
const RETRY_MS = 1000;
const SLOW_MS = 700;
const MOST_WAITING = 20;
const RETRIED = [0, 502, 503, 504]; // No answer, or none but a proxy's, or a database that is locked.

async function request(name, options) {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), PATIENCE_MS);
  try {
    const response = await fetch(`api/${name}${location.search}`, { ...options, signal: limit.signal });
    const { status } = response;
    if (response.headers.get("Content-Type")?.includes("json")) return { status, answer: await response.json() };
    const error = status === 413 ? "That is too long to send" : `The server refused that (${status})`;
    return { status, answer: { error } };
  } catch {
    return { status: 0, answer: {} };
  } finally {
    clearTimeout(timer);
  }
}

export class Connection {
  /** `show(screen)` returns whether the view is still the one that took the inputs. */
  constructor(show) {
    Object.assign(this, { show, waiting: [], screen: null, banner: document.getElementById("waiting") });
    addEventListener("beforeunload", (event) => this.waiting.length && event.preventDefault());
  }

  async open() {
    const { answer } = await this.call("screen");
    this.screen = answer;
    this.show(answer.error ? { kind: "problem", text: answer.error } : answer);
  }

  /**
   * Queue a command, or a function that makes one when its turn comes, or else returns why it cannot.
   * With `once`, a second press while the first waits means nothing more. Resolves to whether it was stored.
   */
  send(input, { once = false } = {}) {
    return new Promise((settle) => {
      if (once && this.waiting.some((each) => each.input.do === input.do)) return settle(false);
      if (this.waiting.length >= MOST_WAITING) {
        notify("That press was not used: too many are waiting for the server.");
        return settle(false);
      }
      if (this.waiting.push({ input, settle }) === 1) this.drain();
    });
  }

  async drain() {
    const main = document.getElementById("screen");
    main.setAttribute("aria-busy", true);
    while (this.waiting.length) {
      const { input, settle } = this.waiting[0];
      const command = typeof input === "function" ? input() : input;
      if (typeof command === "string") notify(command);
      settle(typeof command !== "string" && (await this.deliver(command)));
      this.waiting.shift();
    }
    main.setAttribute("aria-busy", false);
  }

  /** A command names the screen that it answers. Its receipt lets it be sent again, and still count once. */
  async deliver(command) {
    const { turn, version, participant, predecessor } = this.screen;
    const receipt = `${Date.now()}${Math.random()}`;
    const body = JSON.stringify({ ...command, turn, version, participant, predecessor, receipt });
    const { status, answer } = await this.call("command", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    if (answer.error) {
      if (status === 403) this.show({ kind: "problem", text: answer.error });
      else notify(answer.error);
      return false;
    }
    this.screen = answer;
    const isOutdated = status === 409;
    if (!this.show(answer) || isOutdated) {
      const dropped = this.waiting.splice(1);
      dropped.forEach(({ settle }) => settle(false));
      if (isOutdated) notify("That was not saved, because this page was out of date. It is up to date now.");
      else if (dropped.length) notify("The screen has changed, so your last presses were not used.");
    }
    return !isOutdated;
  }

  async call(name, options) {
    const warn = (text) => Object.assign(this.banner, { textContent: text, hidden: false });
    const timer = setTimeout(() => this.banner.hidden && warn("Waiting for the server…"), SLOW_MS);
    let reply;
    while (RETRIED.includes((reply = await request(name, options)).status)) {
      warn(`${reply.status === 503 ? "The server is busy" : "The server cannot be reached"}. Still trying…`);
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
    clearTimeout(timer);
    this.banner.hidden = true;
    return reply;
  }
}
