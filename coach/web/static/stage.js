// What games and replays share: the coach and its balloon above the board, and a panel beside it.

import { Board } from "./board.js";
import { html, put } from "./dom.js";

export class Stage {
  constructor(scenery, round, ...panel) {
    this.board = new Board(scenery);
    this.speech = html("p", { "aria-live": "polite" });
    this.reply = html("div", { class: "reply" });
    this.stats = html("dl", { class: "stats" });
    this.overlay = html("div", { class: "overlay" });
    this.balloon = html("div", { class: "balloon" }, html("div", {}, html("b", {}, scenery.speaker), this.speech), this.reply);
    this.element = html(
      "div",
      { class: "stage", style: { "--ratio": scenery.width / scenery.height } },
      html("div", { class: "status" }, html("h1", {}, scenery.task, " ", html("small", {}, round)), this.stats),
      html("div", { class: "coach" }, html("img", { src: "static/coach.svg", alt: "" }), this.balloon),
      html("div", { class: "table" }, this.board.element, this.overlay),
      html("div", { class: "panel" }, panel),
    );
  }

  /** `mood` is advice, question or calm. */
  say(text, mood, reply) {
    if (this.speech.textContent !== text) this.speech.textContent = text;
    this.element.dataset.mood = mood;
    put(this.reply, reply);
  }

  /** Each figure is [name, value, the whole that it is part of]. */
  tally(...figures) {
    const tile = ([name, value, whole]) =>
      html(
        "div",
        { "data-stat": name.toLowerCase(), style: { "--part": whole ? value / whole : 0 } },
        html("dt", {}, name),
        html("dd", {}, points(value), whole && html("small", {}, ` / ${whole}`)),
      );
    put(this.stats, figures.filter(Boolean).map(tile));
  }
}

export function points(value) {
  return String(Math.round(value * 100) / 100);
}

export function card(heading, ...content) {
  return html("section", { class: "card" }, html("h2", {}, heading), content);
}

export function member({ team, seat }, index) {
  const { name, colour } = team[index];
  return html("span", { class: "member", style: { "--colour": colour } }, index === seat ? `${name} (you)` : name);
}
