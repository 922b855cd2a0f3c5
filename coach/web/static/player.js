// Stepping through a finished game.

import { button, div, html, put, svg } from "./dom.js";

const FRAME_MS = 350;
const ICONS = { play: "M3 1l8 5-8 5z", pause: "M2 1h3v10H2zM7 1h3v10H7z", back: "M2 1h2v10H2zM11 1L4 6l7 5z", on: "M8 1h2v10H8zM1 1l7 5-7 5z" };

const icon = (name) => svg("svg", { viewBox: "0 0 12 12" }, svg("path", { d: ICONS[name] }));

/** Moves through frames 0 to `last`, above a strip that has a colour for each. */
export class Player {
  constructor(last, onFrame) {
    Object.assign(this, { last, onFrame, frame: 0, timer: null });
    this.strip = div("strip");
    this.slider = html("input", { type: "range", min: 0, max: last, value: 0, "aria-label": "Step" });
    this.slider.addEventListener("input", () => this.seek(this.slider.valueAsNumber));
    this.playButton = button(icon("play"), () => this.toggle(), { "aria-label": "Play or pause" });
    const back = button(icon("back"), () => this.seek(this.frame - 1), { "aria-label": "Step back" });
    const on = button(icon("on"), () => this.seek(this.frame + 1), { "aria-label": "Step forward" });
    this.element = div("card player", div("track", this.strip, this.slider), back, this.playButton, on);
  }

  paint(colours) {
    put(this.strip, colours.map((background) => html("i", { style: { background } })));
  }

  show(frame) {
    this.slider.value = this.frame = Math.min(Math.max(frame, 0), this.last);
    this.onFrame(this.frame);
  }

  seek(frame) {
    this.stop();
    this.show(frame);
  }

  stop() {
    clearInterval(this.timer);
    this.timer = null;
    put(this.playButton, icon("play"));
  }

  toggle() {
    if (this.timer) return this.stop();
    if (this.frame === this.last) this.show(0);
    this.timer = setInterval(() => (this.frame < this.last ? this.show(this.frame + 1) : this.stop()), FRAME_MS);
    put(this.playButton, icon("pause"));
  }

  /** The parts of a view that every player gives. */
  controls(stage) {
    const keys = { ArrowLeft: () => this.seek(this.frame - 1), ArrowRight: () => this.seek(this.frame + 1), " ": () => this.toggle() };
    return { keyAction: (key) => keys[key], repeatsKeys: true, close: () => (this.stop(), stage.board.close()) };
  }
}
