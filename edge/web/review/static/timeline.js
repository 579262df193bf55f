// The charts under the pictures, over a span of time that can be zoomed and scrubbed.

import { AXIS_WIDTH, drawChart, freshPen, INK, timeScale } from "../chart.js";
import { actionLines, classLines, degrees, percent, poseLines, showLegend, strength, titleOf } from "../measures.js";
import { clock, element, fill } from "../page.js";
import { oneAtATime } from "./playback.js";

const SHORTEST_SPAN = 0.5;
const PIXELS_PER_BIN = 2;
const SILENCE_SECONDS = 1;
const FIRST_ACTIONS = ["intensity", "smile", "brow_lower", "jaw_drop"];
const TICK_SECONDS = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
const NO_ROWS = { times: [], clear: [], values: {} };

function lane(className, title, ...beside) {
  const canvas = Object.assign(element("canvas"), { role: "img", ariaLabel: `${title} over time` });
  const legend = element("ul", "legend");
  const side = element("div", "side", element("div", "heading", element("h2", "", title), ...beside), legend);
  const plot = element("div", "plot", canvas, element("div", "playhead"));
  return { canvas, legend, plot, element: element("section", `lane ${className}`, side, plot) };
}

/** Writes each text that has room, from left to right. */
function writeLabels(pen, labels, y) {
  let free = -Infinity;
  for (const [x, text] of labels) {
    if (x < free) continue;
    const short = text.length > 32 ? `${text.slice(0, 31)}…` : text;
    pen.fillText(short, x + 4, y);
    free = x + pen.measureText(short).width + 10;
  }
}

/** `load(start, end, bins)` gives the values of a span, and `seek` is told where the user points. */
export class Timeline {
  #picker = element("div", "choices");
  #lanes = {
    events: lane("events", "Events"),
    classes: lane("classes", "Expressions"),
    actions: lane("actions detail", "Facial actions", element("details", "", element("summary", "", "Choose"), this.#picker)),
    pose: lane("pose detail", "Head pose"),
  };
  #chosen = new Set(FIRST_ACTIONS);
  #about;
  #view;
  #rows = NO_ROWS;
  #moment = {};
  #load;

  constructor(load, seek) {
    this.#load = load;
    this.element = element("div", "card timeline", ...Object.values(this.#lanes).map((one) => one.element));
    this.#lanes.events.legend.append(
      element("li", "ok", "Face clear"),
      element("li", "warning", "Not clear"),
      element("li", "trial detail", "Trial"),
    );
    for (const { plot } of Object.values(this.#lanes)) this.#listen(plot, seek);
    new ResizeObserver(() => this.#about && this.#setView(...this.#view)).observe(this.#lanes.events.plot);
  }

  describe(about) {
    const whole = !this.#about || this.#length >= this.#about.span[1] - this.#about.span[0];
    this.#about = about;
    const { actions = [], pose } = about.measures;
    this.#lanes.actions.element.hidden = !actions.length;
    if (pose && !this.#picker.children.length) fill(this.#picker, ...actions.map((name) => this.#choice(name)));
    this.#setView(...(whole ? about.span : this.#view));
  }

  /** Moves the playhead, and the view with it when it would leave. */
  show(time, row) {
    this.#moment = { time, row };
    const [start, end] = this.#view;
    if (time < start || time > end) this.#setView(time - 0.1 * this.#length, time + 0.9 * this.#length);
    this.#showMoment();
  }

  zoom(factor, around = this.#moment.time ?? this.#view[0]) {
    const scale = Math.max(1 / factor, SHORTEST_SPAN / this.#length);
    this.#setView(...this.#view.map((edge) => around + (edge - around) * scale));
  }

  showAll() {
    this.#setView(...this.#about.span);
  }

  reload = oneAtATime(async () => {
    const bins = Math.min(Math.ceil(this.#lanes.events.plot.clientWidth / PIXELS_PER_BIN) || 1, 2000);
    const margin = Math.min(this.#length / 20, SILENCE_SECONDS); // so that lines run to the edges
    const [start, end] = [this.#view[0] - margin, this.#view[1] + margin];
    this.#rows = { ...((await this.#load(start, end, bins)) ?? NO_ROWS), bin: (end - start) / bins };
    this.#draw();
  });

  get #length() {
    return this.#view[1] - this.#view[0];
  }

  get #lines() {
    const { classes = [], actions = [], pose = [], imu = [] } = this.#about.measures;
    return {
      classes: classLines(classes),
      actions: actionLines(actions.filter((name) => this.#chosen.has(name))),
      pose: poseLines({ pose, imu }),
    };
  }

  #choice(name) {
    const box = Object.assign(element("input"), { type: "checkbox", checked: this.#chosen.has(name) });
    box.onchange = () => {
      this.#chosen[box.checked ? "add" : "delete"](name);
      this.#draw();
    };
    return element("label", "", box, titleOf(name));
  }

  #setView(start, end) {
    const [first, last] = this.#about.span;
    const length = Math.min(end - start, last - first);
    const from = Math.min(Math.max(start, first), last - length);
    this.#view = [from, from + length];
    this.#draw();
    this.reload();
  }

  /** One finger or the mouse scrubs. Two fingers or the wheel zoom, and a sideways wheel moves the view. */
  #listen(plot, seek) {
    const fingers = new Map();
    const spread = () => Math.max(...fingers.values()) - Math.min(...fingers.values());
    const timeAt = (clientX) => {
      const { left, width } = plot.getBoundingClientRect();
      const share = (clientX - left - AXIS_WIDTH) / (width - AXIS_WIDTH);
      return this.#view[0] + this.#length * Math.min(Math.max(share, 0), 1);
    };
    plot.onpointerdown = ({ pointerId, clientX }) => {
      if (!this.#about) return;
      plot.setPointerCapture(pointerId);
      if (fingers.set(pointerId, clientX).size === 1) seek(timeAt(clientX));
    };
    plot.onpointermove = ({ pointerId, clientX }) => {
      if (!fingers.has(pointerId)) return;
      const before = spread();
      if (fingers.set(pointerId, clientX).size === 1) seek(timeAt(clientX));
      else if (before && spread()) this.zoom(spread() / before, timeAt(Math.min(...fingers.values()) + spread() / 2));
    };
    plot.onpointerup = plot.onpointercancel = () => fingers.clear();
    plot.onwheel = (event) => {
      if (!this.#about) return;
      event.preventDefault();
      const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
      if (Math.abs(sideways) < Math.abs(event.deltaY)) this.zoom(2 ** (-event.deltaY / 250), timeAt(event.clientX));
      else this.#setView(...this.#view.map((edge) => edge + (sideways / plot.clientWidth) * this.#length));
    };
  }

  #draw() {
    const { times, values, bin = 0 } = this.#rows;
    const [lines, lanes, [start, end]] = [this.#lines, this.#lanes, this.#view];
    const markers = this.#about.markers.filter(([time]) => time >= start && time <= end);
    const valuesOf = (key) => values[key] ?? [];
    const largest = (group) => Math.max(...lines[group].flatMap(({ key }) => valuesOf(key).map(Math.abs)), 0);
    const shared = { span: this.#view, times, valuesOf, gap: Math.max(SILENCE_SECONDS, 3 * bin) };
    const [strongest, widest] = [Math.max(Math.ceil(2 * largest("actions")) / 2, 1), 30 * Math.ceil(largest("pose") / 30) || 30];
    drawChart(lanes.classes.canvas, { ...shared, lines: lines.classes, ticks: [0, 0.5, 1], label: percent });
    drawChart(lanes.actions.canvas, { ...shared, lines: lines.actions, ticks: [0, strongest / 2, strongest], label: String });
    drawChart(lanes.pose.canvas, { ...shared, lines: lines.pose, ticks: [-widest, 0, widest], label: degrees });
    this.#drawEvents(markers, shared.gap);
    this.#showMoment();
  }

  /** From the top: the time axis, trials, markers, and a band that says where the face is clear. */
  #drawEvents(markers, gap) {
    const { canvas } = this.#lanes.events;
    const { pen, width, height } = freshPen(canvas);
    const [x, [start, end]] = [timeScale(this.#view, width), this.#view];
    const decimals = this.#length < 2 ? 2 : this.#length < 20 ? 1 : 0;
    canvas.ariaLabel = `Events from ${clock(start, 2)} to ${clock(end, 2)}`;
    pen.rect(AXIS_WIDTH, 0, width, height);
    pen.clip();

    const every = TICK_SECONDS.find((seconds) => x(start + seconds) - x(start) > 80) ?? this.#length;
    pen.fillStyle = INK.soft;
    for (let tick = Math.ceil(start / every); tick * every <= end; tick++) {
      pen.fillRect(x(tick * every), 1, 1, 12);
      pen.fillText(clock(tick * every, every < 1 ? decimals || 1 : 0), x(tick * every) + 4, 8);
    }

    const trials = this.#about.trials.filter(([from, to]) => to >= start && from <= end);
    const markerTop = this.#about.trials.length ? 35 : 18;
    pen.fillStyle = "#3d5a80";
    for (const [from, to] of trials) pen.fillRect(x(from), 17, Math.max(x(to) - x(from) - 1, 1), 16);
    pen.fillStyle = INK.text;
    writeLabels(pen, trials.map(([from, , text]) => [Math.max(x(from), AXIS_WIDTH), text]), 26);
    for (const [time] of markers) pen.fillRect(x(time), markerTop, 1.5, height - markerTop - 10);
    writeLabels(pen, markers.map(([time, text]) => [x(time), text]), markerTop + 8);

    // The stretches that are not clear come last, so that even one frame of an hour stays visible.
    const { times, clear } = this.#rows;
    for (const [colour, wanted] of [["#6bdc97", true], [INK.warning, false]]) {
      pen.fillStyle = colour;
      times.forEach((time, index) => {
        const until = times[index + 1] - time <= gap ? times[index + 1] : time;
        const thickness = wanted ? 3 : 8;
        if ((clear[index] === 1) === wanted) pen.fillRect(x(time), height - thickness, x(until) - x(time) + 1.5, thickness);
      });
    }
  }

  #showMoment() {
    const [{ time, row }, lines, lanes] = [this.#moment, this.#lines, this.#lanes];
    const share = (time - this.#view[0]) / this.#length;
    this.element.style.setProperty("--axis", `${AXIS_WIDTH}px`);
    this.element.style.setProperty("--playhead", share >= 0 && share <= 1 ? share : -1);
    showLegend(lanes.classes.legend, lines.classes, row, percent);
    showLegend(lanes.actions.legend, lines.actions, row, strength);
    showLegend(lanes.pose.legend, lines.pose, row, degrees);
  }
}
