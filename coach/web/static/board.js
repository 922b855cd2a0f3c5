// Drawing the server's scenes as SVG, in the scene's own units.

import { put, svg } from "./dom.js";

// Browsers lay out tiny fonts badly, so text is set large and scaled down.
const TEXT_SCALE = 100;
export const ARROW_TURNS = { up: 0, right: 90, down: 180, left: 270 };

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

export function arrow(key) {
  return svg("path", { class: "arrow", d: "M-.1 .05 0 -.06 .1 .05", transform: `rotate(${ARROW_TURNS[key]})` });
}

export function marker([x, y], attributes, ...children) {
  return svg("g", { transform: `translate(${x} ${y})`, ...attributes }, children);
}

export function ring(at, kind, { radius = 0.46, ...attributes } = {}) {
  return marker(at, { class: `ring ${kind}`, ...attributes }, svg("circle", { r: radius }));
}

export class Board {
  constructor({ width, height, backdrop }) {
    this.figures = svg("g");
    this.marks = svg("g");
    this.element = svg(
      "svg",
      { class: "board", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The board" },
      svg("g", {}, backdrop.map(draw)),
      this.figures,
      this.marks,
    );
  }

  show(figures, ...marks) {
    put(this.figures, figures.map(draw));
    put(this.marks, marks);
  }

  /** Where a click fell, in the scene's units. */
  locate(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.element.getScreenCTM().inverse());
    return [x, y];
  }
}
