// Playing: the board as the seat sees it, and the controls.

import { ring, trail } from "./board.js";
import { button, div, hotkey, html, notify, put } from "./dom.js";
import { Stage, breakdown, card, member } from "./stage.js";
import { Pad, keyMove, moveMarks, moveToward } from "./steering.js";

const PAUSED = {
  confirm: "That press was not used. Read the message, then press the gold button.",
  report: "That press was not used. Choose your destination first.",
  next: "That press was not used: the game is over.",
};
const SERIES_MS = 700; // From the reply to one press of the work button to a press that is meant anew.
const MOST_INTRODUCED = 4; // Members, by name.

export function gameView(first, send) {
  const { scenery } = first;
  let screen = first;
  let showsRules = scenery.is_first && first.step === 0;
  let series; // Presses of the work button in quick succession, with nothing between them.

  /** An input is judged when its turn comes, by the screen that the inputs before it have led to. */
  function input(choose, options) {
    if (showsRules) toggleRules();
    series = null;
    return send(choose, options);
  }

  const step = (choose) => input(() => PAUSED[screen.pause] ?? choose());
  const act = (action) => ({ do: "step", action });
  const move = (find) => step(() => (find() ? act(find().action) : "You cannot go that way."));
  const press = (key) => move(() => keyMove(screen, key));
  const wait = () => step(() => act(screen.wait));
  const report = (intent) => input(() => (screen.takes_reports ? { do: "report", intent } : "No destination is asked for now."));

  /** A whole series means what its first press did, so that Pick up never becomes Drop under the finger. */
  async function work() {
    const own = series && (series.waiting || performance.now() < series.until) ? series : { waiting: 0 };
    own.waiting++;
    const sent = step(() => {
      const { label, refusal, action } = screen.work;
      return (own.label ??= label) === label ? refusal ?? act(action) : `That press was not used: the button now says ${label}.`;
    });
    series = own;
    await sent;
    own.waiting--;
    own.until = performance.now() + SERIES_MS;
  }

  /** A button answers the screen that it is on. Enter waits its turn, as every key does. */
  const resume = () => input({ do: screen.pause }, { once: true });
  const enter = () => send(() => (["confirm", "next"].includes(screen.pause) ? { do: screen.pause } : PAUSED[screen.pause] ?? "There is nothing to confirm."));

  function toggleRules() {
    showsRules = !showsRules;
    update(screen);
  }

  const rules = () => [
    Object.entries(scenery.briefing).map(([topic, text]) => html("p", {}, html("b", {}, `${topic}. `), text)),
    scenery.team.length <= MOST_INTRODUCED && html("p", { class: "team" }, scenery.team.map((_, index) => member(scenery, index))),
  ];
  const pad = new Pad(press);
  const workButton = button(null, work, { name: "work", class: "primary" });
  const waitButton = button(["Wait", hotkey("Space")], wait, { name: "wait" });
  const choices = scenery.places.map(({ name }, intent) =>
    button([name, intent < 9 && hotkey(String(intent + 1))], () => report(intent)),
  );
  const standing = html("p", { class: "standing" });
  const destinations = card("destinations", "Your destination", div("choices", choices));
  const stage = new Stage(
    scenery,
    scenery.round,
    standing,
    destinations,
    div("card controls", pad.element, div("deeds", workButton, waitButton)),
    card("rules", "How to play", rules()),
  );
  stage.status.append(button("Rules", toggleRules, { class: "help" }));

  stage.board.drawing.addEventListener("click", (event) => {
    const { intent, x, y } = event.target.closest("[data-x], [data-intent]")?.dataset ?? {};
    if (intent) return report(Number(intent));
    const [right, down] = x ? [Number(x), Number(y)] : stage.board.locate(event);
    const heading = [right - screen.at[0], down - screen.at[1]];
    if (x || Math.hypot(...heading) > 0.45) move(() => moveToward(screen, heading));
    else notify("That is you. Press an arrow to move.");
  });

  function rings() {
    const { pause, target, destination } = screen;
    const radius = scenery.ring;
    const offered = (place, intent) =>
      ring(place.at, intent === destination ? "chosen" : pause === "report" ? "offered" : "idle", { radius, "data-intent": intent });
    return [
      screen.route.length > 1 && trail(screen.route, "route"),
      target >= 0 && ring(scenery.places[target].at, "target", { radius: radius * (screen.takes_reports ? 1.18 : 1) }),
      screen.takes_reports && scenery.places.map(offered),
    ];
  }

  function overlay() {
    if (showsRules) {
      const close = button([screen.step ? "Close" : "Start", hotkey("Enter")], toggleRules, { class: "primary" });
      return div("briefing", html("div", {}, rules()), close);
    }
    if (screen.pause !== "next") return null;
    const outcome = screen.lessons ? html("h2", {}, "Tutorial complete") : [html("h2", {}, screen.outcome), breakdown(screen)];
    return div("result", outcome, button([scenery.onward, hotkey("Enter")], resume, { class: "primary" }));
  }

  function update(next) {
    screen = next;
    const { pause, lessons, news, is_advice: isAdvice } = screen;
    const reply = pause === "confirm" && button([isAdvice ? "Confirm" : "Next", hotkey("Enter")], resume, { class: "primary" });
    stage.say(screen.speech, isAdvice ? "advice" : pause === "report" ? "question" : "calm", { news, reply });
    if (lessons) stage.tally(["Lesson", Math.min(lessons[0] + 1, lessons[1]), lessons[1]]);
    else stage.tally(["Step", screen.step, scenery.horizon], ["Score", screen.score]);
    stage.board.show(screen.figures, rings(), !pause && moveMarks(screen, scenery.ring + 0.46, !scenery.has_fog));
    stage.board.follow(screen.at, ...(pause && screen.target >= 0 ? [scenery.places[screen.target].at, ...screen.route] : []));
    put(stage.overlay, overlay());
    standing.textContent = screen.standing;

    // They only look disabled: a press may be for the screen that is on its way, and otherwise gets an answer.
    pad.update(screen);
    waitButton.setAttribute("aria-disabled", Boolean(pause));
    workButton.setAttribute("aria-disabled", Boolean(pause || screen.work.refusal));
    put(workButton, screen.work.label, hotkey("E"));
    destinations.hidden = !screen.takes_reports;
    choices.forEach((choice, intent) => choice.setAttribute("aria-pressed", intent === screen.destination));
  }

  function keyAction(key) {
    if (Pad.KEYS.has(key)) return () => press(Pad.KEYS.get(key));
    if (/^[1-9]$/.test(key) && key <= choices.length) return () => report(key - 1);
    return { " ": wait, e: work, Enter: showsRules ? toggleRules : enter }[key];
  }

  update(first);
  return { element: stage.element, update, keyAction, close: () => stage.board.close() };
}
