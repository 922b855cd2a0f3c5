// The server owns the game: this page shows the screen that it sends, and sends back one command at a time.

import { notify, put } from "./dom.js";
import { consentView, doneView, problemView, questionsView } from "./forms.js";
import { gameView } from "./game.js";
import { replayView, reviewView } from "./replay.js";

// Each is (screen, send) -> { element, update?(screen), keyAction?(key), repeatsKeys?, close?() }.
const VIEWS = {
  consent: consentView,
  demographics: questionsView,
  game: gameView,
  review: reviewView,
  replay: replayView,
  survey: questionsView,
  done: doneView,
  problem: problemView,
};
const OFFLINE = "The server cannot be reached. Please try again in a moment";
const PATIENCE_MS = 15000;

const main = document.getElementById("screen");
let view, turn;

function show(screen) {
  turn = screen.turn;
  if (view?.update && screen.kind === main.dataset.kind && !screen.scenery) {
    view.update(screen);
  } else {
    view?.close?.();
    view = VIEWS[screen.kind](screen, send);
    put(main, view.element);
    scrollTo(0, 0);
  }
  Object.assign(main.dataset, { kind: screen.kind, turn });
  if (screen.title) document.title = document.getElementById("title").textContent = screen.title;
  const progress = document.getElementById("progress");
  progress.hidden = screen.progress === undefined;
  progress.value = screen.progress ?? 0;
}

async function call(name, options = {}) {
  try {
    const response = await fetch(`api/${name}${location.search}`, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
    return response.status === 413 ? { error: "That is too long to send" } : await response.json();
  } catch {
    return { error: OFFLINE };
  }
}

/** A command names the turn that it answers. If that has passed, the server only sends the present screen. */
async function send(command) {
  if (main.ariaBusy === "true") return;
  main.ariaBusy = "true";
  const body = JSON.stringify({ ...command, turn });
  const answer = await call("command", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  main.ariaBusy = "false";
  if (answer.error) notify(answer.error);
  else show(answer);
}

// A reply can come between the two clicks of a double click, and the second would then act on the next screen.
addEventListener(
  "click",
  (event) => {
    if (event.detail === 2 && event.target.closest("button, .board")) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  { capture: true },
);

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea")) return;
  if (["Enter", " "].includes(event.key) && event.target.closest("button:focus-visible")) return;
  const act = view?.keyAction?.(event.key.length === 1 ? event.key.toLowerCase() : event.key);
  if (!act) return;
  event.preventDefault();
  if (!event.repeat || view.repeatsKeys) act();
});

// A clicked button must not keep the focus, or Space and Enter would press it again.
addEventListener("mousedown", (event) => event.target.closest(".stage button") && event.preventDefault());

const first = await call("screen");
show(first.error ? { kind: "problem", text: first.error } : first);
