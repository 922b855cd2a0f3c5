// What games and replays share: the coach and its balloon, the board, and a panel of controls.

import { Board } from "./board.js";
import { div, html, put } from "./dom.js";

export class Stage {
  constructor(scenery, round, ...panel) {
    this.board = new Board(scenery);
    this.news = html("strong");
    this.speech = html("span");
    this.reply = div("reply");
    this.stats = html("dl", { class: "stats" });
    this.overlay = div("overlay");
    const names = div("names", html("h1", {}, scenery.task, " ", html("small", {}, round)), member(scenery, scenery.seat));
    this.status = div("status", names, this.stats, this.board.zoom);
    const words = html("p", { "aria-live": "polite" }, html("b", {}, scenery.speaker), this.news, " ", this.speech);
    const coach = div("coach", html("img", { src: "static/coach.svg", alt: "" }), div("balloon", words, this.reply));
    this.element = div("stage", this.status, coach, div("table", this.board.element, this.overlay), div("panel", panel));
    this.element.style.setProperty("--ratio", scenery.width / scenery.height);
  }

  /** `mood` is advice, question or calm. */
  say(text, mood, { news = "", reply } = {}) {
    if (this.news.textContent !== news) this.news.textContent = news;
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
        html("dd", {}, points(value), whole && html("small", {}, `/${whole}`)),
      );
    put(this.stats, figures.filter(Boolean).map(tile));
  }
}

export function points(value) {
  return String(Math.round(value * 100) / 100).replace("-", "−");
}

export function card(kind, heading, ...content) {
  return html("section", { class: `card ${kind}` }, html("h2", {}, heading), content);
}

export function member({ team, seat }, index) {
  const { name, mark, colour } = team[index];
  return html("span", { class: "member" }, html("i", { style: { background: colour } }, mark), index === seat ? `${name} (you)` : name);
}

/** How a finished game's score came about. */
export function breakdown({ breakdown: parts, score }) {
  const row = ([name, value]) => html("tr", {}, html("th", { scope: "row" }, name), html("td", {}, points(value)));
  return html("table", { class: "breakdown" }, html("tbody", {}, parts.map(row)), html("tfoot", {}, row(["Team score", score])));
}
