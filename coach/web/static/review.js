// The review after a trial, in which the participant corrects where they were heading.

import { ring } from "./board.js";
import { button, html, notify } from "./dom.js";
import { Player } from "./player.js";
import { Stage, card } from "./stage.js";

const PLACE_COLOURS = ["#56b4e9", "#e69f00", "#2fc79a", "#cc79a7", "#f0e442", "#f07f3c", "#a9b4ff", "#c5ccd6"];

const placeColour = (intent) => PLACE_COLOURS[intent % PLACE_COLOURS.length];

export function reviewView(first, send) {
  const { scenery, frames, spots, scores } = first;
  const { places } = scenery;
  const player = new Player(first.intents.length - 1, show);
  let intents;

  // The stretch is the run of one intent around the step shown, unless it is being marked. Once corrected it is kept
  // until the player leaves it, as the run may now reach further, and a second choice must not.
  let stretch = "run";

  // People count steps from 1.
  function bound(label) {
    const input = html("input", { type: "number", min: 1, max: player.last + 1, required: true, "aria-label": label });
    input.addEventListener("change", () => input.checkValidity() && player.seek(input.valueAsNumber - 1));
    input.addEventListener("input", () => (stretch = "marked"));
    const mark = () => {
      stretch = "marked";
      input.value = player.frame + 1;
    };
    return [input, html("div", {}, html("span", {}, label), input, button("Here", mark, { "aria-label": `${label} here` }))];
  }

  const [from, fromRow] = bound("From step");
  const [to, toRow] = bound("To step");
  const ends = () => [from.valueAsNumber - 1, to.valueAsNumber - 1].sort((a, b) => a - b);
  const isInside = (frame) => ends()[0] <= frame && frame <= ends()[1];

  async function correct(intent) {
    if (!from.reportValidity() || !to.reportValidity()) return;
    const [start, end] = ends();
    stretch = "kept";
    player.seek(isInside(player.frame) ? player.frame : start);
    if (await send({ do: "correct", first: start, last: end, intent })) notify(`Saved: steps ${start + 1} to ${end + 1}, ${places[intent].name}`);
  }

  const choices = places.map(({ name }, intent) =>
    button(html("span", { class: "member" }, html("i", { style: { background: placeColour(intent) } }), name), () => correct(intent)),
  );
  const undo = button("Undo", async () => (await send({ do: "undo" })) && notify("Undone"));
  const stage = new Stage(
    scenery,
    `Review of ${scenery.round.toLowerCase()}`,
    player.element,
    card(
      "fix",
      "Fix a destination",
      html("div", { class: "stretch" }, fromRow, toRow),
      html("p", {}, "In those steps I was really heading for:"),
      html("div", { class: "choices" }, choices),
    ),
    html("div", { class: "onward" }, undo, button("All correct, continue", () => send({ do: "next" }, { once: true }), { class: "primary" })),
  );

  function show(frame) {
    const intent = intents[frame];
    stage.say("Replay the game, and fix any steps where that is wrong.", "calm", {
      news: `At step ${frame + 1} you were heading for ${places[intent].name}.`,
    });
    stage.board.show(frames[frame], ring(places[intent].at, "chosen", { radius: scenery.ring }));
    stage.board.follow(spots[frame][scenery.seat]);
    stage.tally(["Step", frame + 1, player.last + 1], ["Score", scores[frame]]);
    choices.forEach((choice, index) => choice.setAttribute("aria-pressed", index === intent));
    if (stretch === "kept" && !isInside(frame)) stretch = "run";
    if (stretch === "run") {
      let [start, end] = [frame, frame];
      while (intents[start - 1] === intent) start--;
      while (intents[end + 1] === intent) end++;
      [from.value, to.value] = [start + 1, end + 1];
    }
  }

  function update(screen) {
    intents = screen.intents;
    undo.setAttribute("aria-disabled", !screen.can_undo);
    player.paint(intents.map(placeColour));
    player.show(player.frame);
  }

  function close() {
    player.stop();
    stage.board.close();
  }

  update(first);
  return { element: stage.element, update, close, ...player.controls };
}
