// Drawing the server's scenes as SVG, in the scene's own units.

import { button, div, put, svg } from "./dom.js";

// Browsers lay out tiny fonts badly, so text is set large and scaled down.
const TEXT_SCALE = 100;
const READABLE = 0.75; // Of the pixels that a scene asks for. With fewer, the board shows only a part.
const CLOSE_PIXELS = 38; // To a unit, when it does.
const MARGIN = 1.3; // Units around what is followed.

function draw([kind, points, fill, stroke, width, size, text]) {
  const paint = { fill: fill || "none", stroke: stroke || null, "stroke-width": width };
  const [x, y, right, bottom] = points;
  switch (kind) {
    case "rect":
      return svg("rect", { x, y, width: right - x, height: bottom - y, rx: size, ...paint });
    case "ellipse":
      return svg("ellipse", { cx: (x + right) / 2, cy: (y + bottom) / 2, rx: (right - x) / 2, ry: (bottom - y) / 2, ...paint });
    case "text": {
      const scaled = { "font-size": size * TEXT_SCALE, "stroke-width": 2 * width * TEXT_SCALE };
      return svg("text", { ...paint, ...scaled, transform: `translate(${x} ${y}) scale(${1 / TEXT_SCALE})` }, text);
    }
    default:
      return svg(kind === "line" ? "polyline" : "polygon", { points: points.join(" "), ...paint });
  }
}

export function marker([x, y], attributes, ...children) {
  return svg("g", { transform: `translate(${x} ${y})`, ...attributes }, children);
}

export function ring(at, kind, { radius = 0.46, ...attributes } = {}) {
  return marker(at, { class: `ring ${kind}`, ...attributes }, svg("circle", { r: radius }));
}

export function trail(points, kind, attributes = {}) {
  return svg("polyline", { class: `trail ${kind}`, points: points.join(" "), ...attributes });
}

/** It fills the room that it is given. If the scene cannot be read at that size, it follows the player. */
export class Board {
  constructor(scenery) {
    const [figures, rings, marks] = [svg("g", { class: "figures" }), svg("g"), svg("g")];
    Object.assign(this, { scenery, figures, rings, marks, followed: [], isWhole: false });
    const layers = scenery.has_fog ? [figures, rings, marks] : [rings, marks, figures];
    const backdrop = svg("g", {}, scenery.backdrop.map(draw));
    this.drawing = svg("svg", { class: "board", role: "img", "aria-label": "The board" }, backdrop, layers);
    this.zoom = button(null, () => this.toggleWhole(), { class: "zoom", hidden: true });
    this.element = div("window", this.drawing);
    this.resizes = new ResizeObserver(() => this.frame());
    this.resizes.observe(this.element);
  }

  show(figures, rings, marks) {
    put(this.figures, figures.map(draw));
    put(this.rings, rings);
    put(this.marks, marks);
  }

  follow(...points) {
    this.followed = points;
    this.frame();
  }

  toggleWhole() {
    this.isWhole = !this.isWhole;
    this.frame();
  }

  frame() {
    const room = [this.element.clientWidth, this.element.clientHeight];
    if (!room[0] || !room[1]) return;
    const size = [this.scenery.width, this.scenery.height];
    const along = (axis) => this.followed.map((point) => point[axis]);
    const [low, high] = [Math.min, Math.max].map((end) => [0, 1].map((axis) => end(...along(axis))));
    const fitting = (spans) => Math.min(room[0] / spans[0], room[1] / spans[1]);
    const whole = fitting(size);
    const close = Math.min(CLOSE_PIXELS, fitting(high.map((end, axis) => end - low[axis] + 2 * MARGIN)));

    this.zoom.hidden = whole >= READABLE * this.scenery.unit_pixels;
    this.zoom.textContent = this.isWhole ? "Zoom in" : "Zoom out";
    const scale = this.zoom.hidden || this.isWhole ? whole : Math.max(close, whole);
    const spans = size.map((side, axis) => Math.min(side, room[axis] / scale));
    const corner = spans.map((span, axis) => Math.min(Math.max((low[axis] + high[axis] - span) / 2, 0), size[axis] - span));
    this.drawing.setAttribute("viewBox", [...corner, ...spans].join(" "));
    this.drawing.setAttribute("width", spans[0] * scale);
    this.drawing.setAttribute("height", spans[1] * scale);
  }

  close() {
    this.resizes.disconnect();
  }

  /** Where a click fell, in the scene's units. */
  locate(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.drawing.getScreenCTM().inverse());
    return [x, y];
  }
}
