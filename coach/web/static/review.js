// The review after a trial, in which the participant corrects where they were heading.

import { ring } from "./board.js";
import { button, div, html, notify } from "./dom.js";
import { Player } from "./player.js";
import { Stage, card } from "./stage.js";

const PLACE_COLOURS = ["#56b4e9", "#e69f00", "#2fc79a", "#cc79a7", "#f0e442", "#f07f3c", "#a9b4ff", "#c5ccd6"];

const placeColour = (intent) => PLACE_COLOURS[intent % PLACE_COLOURS.length];

export function reviewView(first, send) {
  const { scenery, frames, spots, scores } = first;
  const { places } = scenery;
  const player = new Player(first.intents.length - 1, show);
  let intents, undoes;

  // The two boxes always show what a choice would correct: the run of one intent around the step shown, or a stretch
  // that was marked, corrected or restored. That is kept only until the player leaves it.
  let isKept = false;
  let begun = null; // A mark that lacks its other end: { side, frame }. Only that end's button, which names it, uses it.

  // People count steps from 1.
  const bounds = ["From step", "To step"].map((label, side) => {
    const input = html("input", { type: "number", min: 1, max: player.last + 1, required: true, "aria-label": label });
    input.addEventListener("change", () => input.checkValidity() && player.seek(input.valueAsNumber - 1));
    input.addEventListener("input", () => ([isKept, begun] = [true, null]));
    const here = button("Here", () => mark(side), { "aria-label": `${label} here` });
    return { input, here, row: html("div", {}, html("span", {}, label), input, here) };
  });
  const ends = () => bounds.map(({ input }) => input.valueAsNumber - 1).sort((a, b) => a - b);
  const isInside = (frame) => ends()[0] <= frame && frame <= ends()[1];
  const select = (stretch) => bounds.forEach(({ input }, side) => (input.value = stretch[side] + 1));

  function keep(stretch) {
    select(stretch);
    [isKept, begun] = [true, null];
    player.seek(isInside(player.frame) ? player.frame : stretch[0]);
  }

  function mark(side) {
    const { frame } = player;
    if (begun && begun.side !== side) return keep([begun.frame, frame].sort((a, b) => a - b));
    bounds[side].input.value = frame + 1;
    [isKept, begun] = [true, { side, frame }];
    player.seek(frame);
  }

  async function correct(intent) {
    if (!bounds.every(({ input }) => input.reportValidity())) return;
    const [start, end] = ends();
    keep([start, end]);
    if (await send({ do: "correct", first: start, last: end, intent })) notify(`Saved: steps ${start + 1} to ${end + 1}, ${places[intent].name}`);
  }

  async function takeBack() {
    let stretch;
    if (!(await send(() => ((stretch = undoes) ? { do: "undo" } : "There is nothing to undo.")))) return;
    keep(stretch);
    notify(`Undone: steps ${stretch[0] + 1} to ${stretch[1] + 1}`);
  }

  const choices = places.map(({ name }, intent) =>
    button(html("span", { class: "member" }, html("i", { style: { background: placeColour(intent) } }), name), () => correct(intent)),
  );
  const undo = button("Undo", takeBack);
  const rows = div("stretch", bounds.map(({ row }) => row));
  const fix = card("fix", "Fix a destination", rows, html("p", {}, "In those steps I was really heading for:"), div("choices", choices));
  const onward = button("All correct, continue", () => send({ do: "next" }, { once: true }), { class: "primary" });
  const stage = new Stage(scenery, `Review of ${scenery.round.toLowerCase()}`, player.element, fix, div("onward", undo, onward));

  function show(frame) {
    const intent = intents[frame];
    stage.say("Replay the game, and fix any steps where that is wrong.", "calm", {
      news: `At step ${frame + 1} you were heading for ${places[intent].name}.`,
    });
    stage.board.show(frames[frame], ring(places[intent].at, "chosen", { radius: scenery.ring }));
    stage.board.follow(spots[frame][scenery.seat]);
    stage.tally(["Step", frame + 1, player.last + 1], ["Score", scores[frame]]);
    choices.forEach((choice, index) => choice.setAttribute("aria-pressed", index === intent));
    bounds.forEach(({ here }, side) => {
      const other = begun && begun.side !== side && begun.frame + 1;
      here.textContent = other ? (side ? `${other}–here` : `Here–${other}`) : "Here";
    });
    isKept &&= isInside(frame);
    if (!isKept) {
      let [start, end] = [frame, frame];
      while (intents[start - 1] === intent) start--;
      while (intents[end + 1] === intent) end++;
      select([start, end]);
    }
  }

  function update(screen) {
    ({ intents, undoes } = screen);
    undo.setAttribute("aria-disabled", !undoes);
    player.paint(intents.map(placeColour));
    player.show(player.frame);
  }

  update(first);
  return { element: stage.element, update, ...player.controls(stage) };
}
