// The server owns the game: this page shows the screen that it sends, and sends back one command at a time.

import { Connection } from "./connection.js";
import { put } from "./dom.js";
import { consentView, doneView, problemView, questionsView } from "./forms.js";
import { gameView } from "./game.js";
import { replayView } from "./replay.js";
import { reviewView } from "./review.js";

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

const main = document.getElementById("screen");
const connection = new Connection(show);
let view, shown, clicked;

function show(screen) {
  const { kind, scenery, turn } = screen;
  const name = scenery ? `${kind} ${scenery.task} ${scenery.round}` : null;
  const stays = Boolean(view?.update) && kind === main.dataset.kind && (!name || name === shown);
  if (stays) view.update(screen);
  else {
    view?.close?.();
    view = VIEWS[kind](screen, (...input) => connection.send(...input));
    shown = name;
    put(main, view.element);
    document.body.classList.toggle("staged", Boolean(scenery));
    scrollTo(0, 0);
  }
  Object.assign(main.dataset, { kind, turn });
  if (screen.title) document.title = document.getElementById("title").textContent = screen.title;
  const progress = document.getElementById("progress");
  progress.hidden = screen.progress === undefined;
  progress.value = screen.progress ?? 0;
  return stays;
}

// A reply can come between the two clicks of a double click. The second must not act on what has taken the place
// of the first's control. On a control that is still there, every click counts.
addEventListener(
  "click",
  (event) => {
    const control = event.target.closest("button, .board");
    const isReplaced = clicked && control !== clicked && (!clicked.isConnected || control?.closest(".overlay"));
    if (event.detail === 2 && control && isReplaced) {
      event.preventDefault();
      event.stopPropagation();
    }
    clicked = control;
  },
  { capture: true },
);

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea")) return;
  if (["Enter", " "].includes(event.key) && event.target.closest("button")) return;
  const act = view?.keyAction?.(event.key.length === 1 ? event.key.toLowerCase() : event.key);
  if (!act) return;
  event.preventDefault();
  if (!event.repeat || view.repeatsKeys) act();
});

// A clicked button must not take the focus, or Space and Enter would press it again.
addEventListener("mousedown", (event) => event.target.closest(".stage button") && event.preventDefault());

// Phones hide their scroll bars, so a list says for itself that it has more.
function markLists() {
  for (const list of main.querySelectorAll(".panel > .card, .choices, .briefing > div")) {
    const scrolls = getComputedStyle(list).overflowY === "auto";
    list.classList.toggle("more", scrolls && list.scrollHeight - list.scrollTop - list.clientHeight > 8);
  }
}
new MutationObserver(markLists).observe(main, { childList: true, subtree: true });
for (const name of ["scroll", "resize"]) addEventListener(name, markLists, { capture: true });

connection.open();
