// Playing: the board as the seat sees it, and the controls.

import { ARROW_TURNS, arrow, marker, ring } from "./board.js";
import { button, hotkey, html, notify, put, svg } from "./dom.js";
import { Stage, card, member, points } from "./stage.js";

const ARROW_KEYS = {
  ArrowUp: "up", ArrowDown: "down", ArrowLeft: "left", ArrowRight: "right", w: "up", s: "down", a: "left", d: "right",
};
const NEAR_ENOUGH = 0.55; // The least cosine between a move and the direction asked for.
const MARK_REACH = 0.85; // The furthest from the player that a move's arrow is drawn.

export function gameView(first, send) {
  const { scenery } = first;
  let screen;

  const step = (action) => !screen.pause && send({ do: "step", action });
  const work = () => (screen.work.refusal && !screen.pause ? notify(screen.work.refusal) : step(screen.work.action));
  const report = (intent) => screen.takes_reports && send({ do: "report", intent });
  const resume = () => ["confirm", "next"].includes(screen.pause) && send({ do: screen.pause });
  const offset = ([x, y]) => [x - screen.at[0], y - screen.at[1]];

  function moveToward([x, y]) {
    const fit = ({ at }) => {
      const [dx, dy] = offset(at);
      return (dx * x + dy * y) / Math.hypot(dx, dy) / Math.hypot(x, y);
    };
    return screen.moves.filter((move) => fit(move) > NEAR_ENOUGH).sort((a, b) => fit(b) - fit(a))[0];
  }

  /** On a slanting road, both of the arrows that it lies between will do. */
  function moveFor(key) {
    const angle = (ARROW_TURNS[key] * Math.PI) / 180;
    return screen.moves.find((move) => move.key === key) ?? moveToward([Math.sin(angle), -Math.cos(angle)]);
  }

  const take = (move) => move && step(move.action);
  const pad = Object.keys(ARROW_TURNS).map((key) =>
    button(svg("svg", { viewBox: "-.2 -.2 .4 .4" }, arrow(key)), () => take(moveFor(key)), { name: key, "aria-label": `Move ${key}` }),
  );
  const workButton = button(null, work, { name: "work", class: "primary" });
  const waitButton = button(["Wait", hotkey("Space")], () => step(screen.wait), { name: "wait" });
  const choices = scenery.places.map(({ name }, intent) =>
    button([name, intent < 9 && hotkey(String(intent + 1))], () => report(intent)),
  );
  const destinations = card("Your destination", html("div", { class: "choices" }, choices));
  const stage = new Stage(
    scenery,
    scenery.round,
    html("div", { class: "card controls" }, html("div", { class: "pad" }, pad), html("div", { class: "deeds" }, workButton, waitButton)),
    destinations,
    card(
      "How to play",
      html("p", { class: "team" }, scenery.team.map((_, index) => member(scenery, index))),
      Object.entries(scenery.briefing).map(([topic, text]) => html("p", {}, html("b", {}, `${topic}. `), text)),
    ),
  );

  stage.board.element.addEventListener("click", (event) => {
    const { action, intent } = event.target.closest("[data-action], [data-intent]")?.dataset ?? {};
    if (action) step(Number(action));
    else if (intent) report(Number(intent));
    else {
      const towards = offset(stage.board.locate(event));
      if (Math.hypot(...towards) > 0.45) take(moveToward(towards));
    }
  });

  function moveMark({ action, at, key }) {
    const [dx, dy] = offset(at);
    const reach = MARK_REACH / Math.hypot(dx, dy);
    const spot = [screen.at[0] + dx * reach, screen.at[1] + dy * reach];
    return marker(spot, { class: "move", "data-action": action }, svg("circle", { r: 0.2 }), arrow(key));
  }

  function marks() {
    const { pause, target, destination } = screen;
    const radius = scenery.ring;
    const offered = (place, intent) =>
      ring(place.at, intent === destination ? "chosen" : pause === "report" ? "offered" : "idle", { radius, "data-intent": intent });
    return [
      target >= 0 && ring(scenery.places[target].at, "target", { radius: radius * (screen.takes_reports ? 1.18 : 1) }),
      screen.takes_reports && scenery.places.map(offered),
      !pause && screen.moves.map(moveMark),
    ];
  }

  function result() {
    const outcome = screen.lessons
      ? html("h2", {}, "Tutorial complete")
      : [html("h2", {}, "Team score"), html("strong", {}, points(screen.score)), html("p", {}, `after ${screen.step} steps`)];
    return html("div", { class: "result" }, outcome, button([scenery.onward, hotkey("Enter")], resume, { class: "primary" }));
  }

  function update(next) {
    screen = next;
    const { pause, lessons } = screen;
    const mood = screen.is_advice ? "advice" : pause === "report" ? "question" : "calm";
    const label = screen.is_advice ? "Confirm" : "Next";
    stage.say(screen.speech, mood, pause === "confirm" && button([label, hotkey("Enter")], resume, { class: "primary" }));
    if (lessons) stage.tally(["Lesson", Math.min(lessons[0] + 1, lessons[1]), lessons[1]]);
    else stage.tally(["Step", screen.step, scenery.horizon], ["Score", screen.score]);
    stage.board.show(screen.figures, marks());
    put(stage.overlay, pause === "next" && result());

    for (const each of pad) each.disabled = Boolean(pause) || !moveFor(each.name);
    waitButton.disabled = workButton.disabled = Boolean(pause);
    workButton.ariaDisabled = String(Boolean(screen.work.refusal));
    put(workButton, screen.work.label, hotkey("E"));
    destinations.hidden = !screen.takes_reports;
    choices.forEach((choice, intent) => (choice.ariaPressed = String(intent === screen.destination)));
  }

  function keyAction(key) {
    if (Object.hasOwn(ARROW_KEYS, key)) return () => take(moveFor(ARROW_KEYS[key]));
    if (/^[1-9]$/.test(key) && key <= choices.length) return () => report(key - 1);
    return { " ": () => step(screen.wait), e: work, Enter: resume }[key];
  }

  update(first);
  return { element: stage.element, update, keyAction };
}
