// The replay of a game, with what the coach believed and advised.

import { ring, trail } from "./board.js";
import { button, div, html, put } from "./dom.js";
import { Player } from "./player.js";
import { Stage, breakdown, member } from "./stage.js";

const SMALL_TEAM = 3; // A larger one's members are not named in speech, and get one bar each.
const MOST_BARS = 4;

export function replayView(screen, send) {
  const { scenery, frames, spots, scores, beliefs, advice } = screen;
  const { places, team, seat } = scenery;
  const isSmall = team.length <= SMALL_TEAM;
  const player = new Player(frames.length - 1, show);
  const minds = html("section", { class: "card minds" });
  const again = button("Play again", () => send({ do: "next" }, { once: true }), { class: "primary" });
  const stage = new Stage(scenery, `Replay of ${scenery.round.toLowerCase()}`, player.element, minds, div("onward", again));
  const isAdvised = (frame) => advice[frame].some((intent) => intent >= 0);

  function mind(probs, index) {
    const likeliest = [...probs.keys()].sort((a, b) => probs[b] - probs[a]).slice(0, isSmall ? MOST_BARS : 1);
    const bars = likeliest.sort((a, b) => a - b).map((intent) =>
      html(
        "div",
        { class: "bar", style: { "--part": probs[intent], "--colour": team[index].colour } },
        html("span", {}, places[intent].name),
        html("span", {}, `${Math.round(100 * probs[intent])}%`),
      ),
    );
    return html("div", {}, member(scenery, index), bars);
  }

  function who(intents) {
    const named = [...intents.keys()].filter((index) => intents[index] >= 0);
    const told = named.filter((index) => isSmall || index === seat);
    const phrases = told.map((index) => `${index === seat ? "you" : team[index].name} for ${places[intents[index]].name}`);
    const others = named.length - told.length;
    return [...phrases, ...(others ? [`${others} teammate${others > 1 ? "s" : ""} as the lines show`] : [])].join(", ");
  }

  /** Small teams get a ring each, and large ones a line each. */
  function pointers(frame, intents, kind) {
    return intents.map((intent, index) => {
      if (intent < 0) return null;
      const style = { "--colour": team[index].colour };
      if (!isSmall) return trail([spots[frame][index], places[intent].at], kind, { style });
      const earlier = intents.slice(0, index).filter((other) => other === intent).length;
      return ring(places[intent].at, kind, { radius: scenery.ring * (1 + 0.17 * earlier), style });
    });
  }

  function show(frame) {
    const likeliest = beliefs[frame].map((probs) => probs.indexOf(Math.max(...probs)));
    if (frame === player.last) {
      stage.say("That was the end of the game.", "calm", { news: `${screen.outcome}.` });
      stage.board.show(frames[frame]);
      put(minds, breakdown(screen));
    } else {
      const advised = isAdvised(frame);
      if (advised) stage.say(`Here I suggested heading: ${who(advice[frame])}.`, "advice");
      else stage.say(`My best guess at who was heading where: ${who(likeliest)}.`, "calm");
      stage.board.show(frames[frame], advised ? pointers(frame, advice[frame], "advised") : pointers(frame, likeliest, "guess"));
      put(minds, html("h2", {}, "What the coach believed"), html("div", { class: isSmall ? "few" : "many" }, beliefs[frame].map(mind)));
    }
    stage.board.follow(spots[frame][seat]);
    const given = advice.filter((_, step) => step <= frame && isAdvised(step)).length;
    stage.tally(["Step", frame, player.last], ["Score", scores[frame]], ["Advice", given]);
  }

  stage.board.isWhole = true;
  player.paint(advice.map((_, frame) => (isAdvised(frame) ? "var(--gold)" : "var(--line)")));
  player.show(0);
  return { element: stage.element, ...player.controls(stage) };
}
