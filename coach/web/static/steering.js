// Turning keys, the pad and taps on the board into moves.

import { marker } from "./board.js";
import { button, div, hotkey, put, svg } from "./dom.js";

const ARROWS = { up: [0, -1], left: [-1, 0], down: [0, 1], right: [1, 0] };
const SPARE_KEYS = ["q", "r", "f"]; // For exits that no arrow key is left to point at.
const NEAR_ENOUGH = 0.55; // The least cosine between a move and the direction asked for.
const MARK_RADIUS = 0.22;
const SLIDES = [0, 0.15, -0.15, 0.3, -0.3, 0.45, 0.6, 0.8, 1];

const headingOf = (screen, { at }) => [at[0] - screen.at[0], at[1] - screen.at[1]];
const spareMoves = (screen) => screen.moves.filter((move) => !move.key);

function arrow([x, y]) {
  return svg("path", { class: "arrow", d: "M-.09 -.03 0 -.12 .09 -.03M0 -.11V.13", transform: `rotate(${(Math.atan2(x, -y) * 180) / Math.PI})` });
}

export function moveToward(screen, [x, y]) {
  const fit = (move) => {
    const [dx, dy] = headingOf(screen, move);
    return (dx * x + dy * y) / Math.hypot(dx, dy) / Math.hypot(x, y);
  };
  return screen.moves.filter((move) => fit(move) > NEAR_ENOUGH).sort((a, b) => fit(b) - fit(a))[0];
}

/** On a slanting road, both of the arrows that it lies between will do. */
export function keyMove(screen, key) {
  if (SPARE_KEYS.includes(key)) return spareMoves(screen)[SPARE_KEYS.indexOf(key)];
  return screen.moves.find((move) => move.key === key) ?? moveToward(screen, ARROWS[key]);
}

/** Whether an arrow at a point would touch one of the server's shapes. */
function touches([x, y], [kind, points, , , , size, text]) {
  const room = kind === "text" ? [0.32 * size * text.length, 0.5 * size] : [0, 0];
  return [x, y].every((part, axis) => {
    const along = points.filter((_, index) => index % 2 === axis);
    const margin = room[axis] + 0.8 * MARK_RADIUS;
    return Math.min(...along) - margin < part && part < Math.max(...along) + margin;
  });
}

/** Arrows on the board, `reach` from the player. On roads they slide to where no figure is. */
export function moveMarks(screen, reach, slides) {
  return screen.moves.map((move) => {
    const heading = headingOf(screen, move);
    const at = (slide) => heading.map((part, axis) => screen.at[axis] + (part * (reach + slide)) / Math.hypot(...heading));
    const [x, y] = (slides && SLIDES.map(at).find((spot) => !screen.figures.some((shape) => touches(spot, shape)))) || at(0);
    const attributes = { class: "move", "data-action": move.action, "data-x": x, "data-y": y };
    return marker([x, y], attributes, svg("circle", { r: MARK_RADIUS }), arrow(heading));
  });
}

/** Four arrows, and a button for each exit that they leave out. Each points the way that it leads. */
export class Pad {
  static KEYS = new Map([
    ...Object.entries({ ArrowUp: "up", ArrowDown: "down", ArrowLeft: "left", ArrowRight: "right" }),
    ...Object.entries({ w: "up", s: "down", a: "left", d: "right" }),
    ...SPARE_KEYS.map((key) => [key, key]),
  ]);

  constructor(press) {
    const label = (key) => (ARROWS[key] ? `Move ${key}` : "Take another road");
    this.buttons = [...Object.keys(ARROWS), ...SPARE_KEYS].map((key) =>
      button(svg("svg", { viewBox: "-.2 -.2 .4 .4" }), () => press(key), { name: key, "aria-label": label(key) }),
    );
    this.element = div("pad", this.buttons);
    this.buttons.forEach((each) => ARROWS[each.name] || each.append(hotkey(each.name.toUpperCase())));
  }

  update(screen) {
    for (const each of this.buttons) {
      const move = keyMove(screen, each.name);
      each.hidden = !move && !ARROWS[each.name];
      each.setAttribute("aria-disabled", Boolean(screen.pause) || !move);
      if (!each.hidden) put(each.firstChild, arrow(move ? headingOf(screen, move) : ARROWS[each.name]));
    }
  }
}
