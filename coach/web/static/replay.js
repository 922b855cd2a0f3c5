// After a game: the replay with the coach's beliefs, and the review in which intents are corrected.

import { ring } from "./board.js";
import { button, html, notify, put, svg } from "./dom.js";
import { Stage, card, member } from "./stage.js";

const FRAME_MS = 350;
const PLACE_COLOURS = ["#56b4e9", "#e69f00", "#2fc79a", "#cc79a7", "#f0e442", "#f07f3c", "#a9b4ff", "#c5ccd6"];
const ICONS = { play: "M3 1l8 5-8 5z", pause: "M2 1h3v10H2zM7 1h3v10H7z", back: "M2 1h2v10H2zM11 1L4 6l7 5z", on: "M8 1h2v10H8zM1 1l7 5-7 5z" };

const icon = (name) => svg("svg", { viewBox: "0 0 12 12" }, svg("path", { d: ICONS[name] }));
const placeColour = (intent) => PLACE_COLOURS[intent % PLACE_COLOURS.length];

/** Moves through frames 0 to `last`, above a strip that has a colour for each. */
class Player {
  constructor(last, onFrame) {
    Object.assign(this, { last, onFrame, frame: 0, timer: null });
    this.strip = html("div", { class: "strip" });
    this.slider = html("input", { type: "range", min: 0, max: last, value: 0, "aria-label": "Step" });
    this.slider.addEventListener("input", () => this.seek(this.slider.valueAsNumber));
    this.playButton = button(icon("play"), () => this.toggle(), { "aria-label": "Play or pause" });
    this.element = html(
      "div",
      { class: "card player" },
      html("div", { class: "track" }, this.strip, this.slider),
      button(icon("back"), () => this.seek(this.frame - 1), { "aria-label": "Step back" }),
      this.playButton,
      button(icon("on"), () => this.seek(this.frame + 1), { "aria-label": "Step forward" }),
    );
  }

  paint(colours) {
    put(this.strip, colours.map((background) => html("i", { style: { background } })));
  }

  show(frame) {
    this.slider.value = this.frame = Math.min(Math.max(frame, 0), this.last);
    this.onFrame(this.frame);
  }

  seek(frame) {
    this.stop();
    this.show(frame);
  }

  stop() {
    clearInterval(this.timer);
    this.timer = null;
    put(this.playButton, icon("play"));
  }

  toggle() {
    if (this.timer) return this.stop();
    if (this.frame === this.last) this.show(0);
    this.timer = setInterval(() => (this.frame < this.last ? this.show(this.frame + 1) : this.stop()), FRAME_MS);
    put(this.playButton, icon("pause"));
  }

  /** The parts of a view that every player gives. */
  get controls() {
    const keys = { ArrowLeft: () => this.seek(this.frame - 1), ArrowRight: () => this.seek(this.frame + 1), " ": () => this.toggle() };
    return { keyAction: (key) => keys[key], repeatsKeys: true, close: () => this.stop() };
  }
}

export function replayView(screen, send) {
  const { scenery, frames, beliefs, advice } = screen;
  const { places, team, seat } = scenery;
  const player = new Player(frames.length - 1, show);
  const minds = html("div", { class: "minds" });
  const again = button("Play again", () => send({ do: "next" }), { class: "primary wide" });
  const stage = new Stage(scenery, `Replay of ${scenery.round.toLowerCase()}`, player.element, card("What the coach believed", minds), again);

  function mind(chances, index) {
    const bars = chances.map((chance, intent) => [
      html("span", {}, places[intent].name),
      html("i", { style: { "--part": chance, "--colour": team[index].colour } }),
      html("span", {}, `${Math.round(100 * chance)}%`),
    ]);
    return html("div", {}, member(scenery, index), html("div", { class: "bars" }, bars));
  }

  function show(frame) {
    const likeliest = beliefs[frame].map((chances) => chances.indexOf(Math.max(...chances)));
    const advised = advice[frame].some((intent) => intent >= 0);
    const isEnd = frame === player.last;
    const list = (intents) => intents.map((intent, index) => `${index === seat ? "you" : team[index].name} for ${places[intent].name}`).join(", ");
    if (advised) stage.say(`Here I stepped in, and suggested heading: ${list(advice[frame])}.`, "advice");
    else stage.say(isEnd ? "That was the end of the game." : `My best guess at who was heading where: ${list(likeliest)}.`, "calm");
    const guesses = likeliest.map((intent, index) =>
      ring(places[intent].at, "guess", { radius: scenery.ring * (1 + 0.17 * index), style: { "--colour": team[index].colour } }),
    );
    const targets = advised && ring(places[advice[frame][seat]].at, "target", { radius: scenery.ring * 0.83 });
    stage.board.show(frames[frame], !isEnd && guesses, targets);
    stage.tally(["Step", frame, player.last], ["Score", screen.score], ["Advice", screen.interventions]);
    put(minds, beliefs[frame].map(mind));
  }

  player.paint(advice.map((given) => (given.some((intent) => intent >= 0) ? "var(--gold)" : "var(--line)")));
  player.show(0);
  return { element: stage.element, ...player.controls };
}

export function reviewView(first, send) {
  const { scenery, frames } = first;
  const { places } = scenery;
  let intents;
  const player = new Player(first.intents.length - 1, show);

  // People count steps from 1.
  function bound(label) {
    const input = html("input", { type: "number", min: 1, max: player.last + 1, required: true, "aria-label": label });
    input.addEventListener("change", () => input.checkValidity() && player.seek(input.valueAsNumber - 1));
    input.addEventListener("input", () => (isMarked = true));
    const mark = () => {
      isMarked = true;
      input.value = player.frame + 1;
    };
    return [input, html("div", {}, html("span", {}, label), input, button("Here", mark, { "aria-label": `${label} here` }))];
  }

  let isMarked = false; // Until the participant marks a stretch, it is the run of one intent around the step shown.
  const [from, fromRow] = bound("From step");
  const [to, toRow] = bound("To step");

  function correct(intent) {
    if (!from.reportValidity() || !to.reportValidity()) return;
    const [start, end] = [from.valueAsNumber, to.valueAsNumber].sort((a, b) => a - b);
    send({ do: "correct", first: start - 1, last: end - 1, intent });
  }

  const choices = places.map(({ name }, intent) =>
    button(html("span", { class: "member", style: { "--colour": placeColour(intent) } }, name), () => correct(intent)),
  );
  const stage = new Stage(
    scenery,
    `Review of ${scenery.round.toLowerCase()}`,
    player.element,
    card(
      "Fix a destination",
      html("div", { class: "stretch" }, fromRow, toRow),
      html("p", {}, "In those steps I was really heading for:"),
      html("div", { class: "choices" }, choices),
    ),
    button("All correct, continue", () => send({ do: "next" }), { class: "primary wide" }),
  );

  function show(frame) {
    const intent = intents[frame];
    stage.say(`At step ${frame + 1} you were heading for ${places[intent].name}. Replay the game, and fix any steps where that is wrong.`, "calm");
    stage.board.show(frames[frame], ring(places[intent].at, "chosen", { radius: scenery.ring }));
    stage.tally(["Step", frame + 1, player.last + 1], ["Score", first.score]);
    choices.forEach((choice, index) => (choice.ariaPressed = String(index === intent)));
    if (!isMarked) {
      from.value = intents.findLastIndex((other, step) => step < frame && other !== intent) + 2;
      to.value = [...intents, null].findIndex((other, step) => step > frame && other !== intent);
    }
  }

  function update(screen) {
    if (intents) notify("Saved");
    intents = screen.intents;
    isMarked = false;
    player.paint(intents.map(placeColour));
    player.seek(player.frame);
  }

  update(first);
  return { element: stage.element, update, ...player.controls };
}
