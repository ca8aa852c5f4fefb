import { byId, html, show, span, svg } from "./dom.js";
import { roundUp, time } from "./format.js";

const height = 132, top = 8, bottom = height - 20, left = 52, right = 8;

// Plot draws some fields of the report's points over time. Its legend gives their
// values at the newest point, or at the one that the pointer or the arrow keys pick.
export class Plot {
  #element; #legend; #lines; #format; #missing;
  #points = [];
  #picked;

  // missing is the value of a field that a point lacks, or undefined for a gap.
  constructor(id, lines, format, missing) {
    this.#element = byId(id);
    this.#legend = byId(`${id}-legend`);
    this.#lines = lines;
    this.#format = format;
    this.#missing = missing;
    const on = (event, act) => this.#element.addEventListener(event, act);
    on("pointermove", ({ clientX }) => {
      const x = this.#scale(), at = clientX - this.#element.getBoundingClientRect().left;
      this.#pick(this.#points.find((point) => x(point.to) >= at));
    });
    on("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      this.#pick(this.#points[Math.max(0, this.#points.indexOf(this.#current()) + step)]);
    });
    on("pointerleave", () => this.#pick());
    on("blur", () => this.#pick());
    new ResizeObserver(() => this.#draw()).observe(this.#element);
  }

  update(points) {
    this.#points = points;
    this.#draw();
  }

  #pick(point) {
    this.#picked = point?.to;
    this.#draw();
  }

  #current() {
    return this.#points.find((point) => point.to === this.#picked) ?? this.#points.at(-1);
  }

  #value(point, line) {
    return point?.[line.field] ?? this.#missing;
  }

  // A young gateway's plot covers less time.
  #times() {
    const to = this.#points.at(-1)?.to ?? Date.now();
    return [Math.min(this.#points[0]?.from ?? to, to - 60e3), to];
  }

  #scale() {
    const [from, to] = this.#times(), width = this.#element.clientWidth - left - right;
    return (at) => left + (width * (at - from)) / (to - from);
  }

  #draw() {
    const x = this.#scale(), [from, to] = this.#times(), current = this.#current();
    const most = Math.max(0, ...this.#lines.flatMap((line) => this.#points.map((point) => this.#value(point, line) ?? 0)));
    const step = roundUp((most || 3) / 3), steps = Math.ceil((most || 3) / step);
    const y = (value) => bottom - ((bottom - top) * value) / (step * steps);
    const grid = Array.from({ length: steps + 1 }, (_, i) => [
      svg("line", { class: "grid", x1: left, x2: x(to), y1: y(i * step), y2: y(i * step) }),
      svg("text", { x: left - 6, y: y(i * step) + 4, "text-anchor": "end" }, this.#format(i * step)),
    ]);
    const times = [[from, "start"], [(from + to) / 2, "middle"], [to, "end"]].map(([at, anchor]) =>
      svg("text", { x: x(at), y: height - 4, "text-anchor": anchor }, time(at)));
    const cursor = this.#picked && current && x((current.from + current.to) / 2);
    show(this.#element, svg("svg", { width: "100%", height, "aria-hidden": "true" }, grid, times,
      this.#lines.map((line) => svg("path", { class: `line ${line.field}`, d: this.#path(line, x, y) })).reverse(),
      !most && svg("text", { x: "50%", y: 64, "text-anchor": "middle" }, "No requests in this time"),
      cursor && svg("line", { class: "cursor", x1: cursor, x2: cursor, y1: top, y2: bottom })));
    show(this.#legend, span("dim", cursor && time(current.to)), this.#lines.map((line) => span("",
      svg("svg", { width: 18, height: 8, "aria-hidden": "true" }, svg("path", { class: `line ${line.field}`, d: "M0 4H18" })),
      ` ${line.name} `, html("b", {}, this.#format(this.#value(current, line))))));
  }

  // A point is a mean over its time, and so is drawn as a step.
  #path(line, x, y) {
    let path = "", isJoined = false;
    for (const point of this.#points) {
      const value = this.#value(point, line);
      if (value !== undefined) path += `${isJoined ? "L" : "M"}${x(point.from).toFixed(1)} ${y(value).toFixed(1)}H${x(point.to).toFixed(1)}`;
      isJoined = value !== undefined;
    }
    return path;
  }
}
