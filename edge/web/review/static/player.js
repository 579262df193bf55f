// The player of `edge review`, of the dashboard's recordings and of the protocol's takes.

import { CameraCard, cameraTitle, decoded, FaceFigure } from "../cameras.js";
import { address, ask, clock, element, enable, fill, isShortcut, reason, sleep } from "../page.js";
import { Playback } from "./playback.js";
import { Timeline } from "./timeline.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 16];
const JUMP_SECONDS = 5;
const READING_MS = 1000;
const LISTED_EVENTS = 2000;
const NO_ANSWER = "No answer from edge. If it has ended, start it again and reload this page.";
const ICONS = {
  play: "M7 4v16l13-8z",
  pause: "M6 4h4v16H6zM14 4h4v16h-4z",
  back: "M15 5v14l-9-7z",
  on: "M9 5v14l9-7z",
  earlier: "M5 5h2.5v14H5zM19 5v14l-10-7z",
  later: "M16.5 5H19v14h-2.5zM5 5v14l10-7z",
};

function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

const button = (face, name, key, onclick, className = "") =>
  Object.assign(element("button", className, face), { ariaLabel: name, title: `${name} (${key})`, onclick });

function select(name, choices, onchange) {
  const made = Object.assign(element("select"), { ariaLabel: name, onchange: () => onchange(made.value) });
  made.append(...choices.map(([value, text]) => new Option(text, value)));
  return made;
}

/**
 * Plays the file that the server knows as `name`, inside `root`. `describe` is told what the server says of it.
 * A `take` is short: it starts at once, close up and without the overlay, and repeats.
 */
export class Player {
  #name;
  #about;
  #camera;
  #faces = new Map();
  #cameras = new Map();
  #moment;
  #events = [];
  #trouble = "";
  #closed = new AbortController();
  #playback = new Playback((time, step) => this.#load(time, step), () => this.#showPlaying());
  #timeline = new Timeline(
    (start, end, bins) => this.#ask("timeline", { start, end, bins }),
    (time) => this.#playback.seek(time),
  );
  #parts = {};
  #look;
  #take;

  constructor(root, name, { take = false, describe = () => {} } = {}) {
    [this.#name, this.#take] = [name, take];
    this.#look = { overlay: !take, closeUp: take };
    this.#playback.loop = take;
    root.classList.add("player");
    root.classList.toggle("compact", take);
    root.replaceChildren(...this.#build());
    addEventListener("keydown", (event) => this.#press(event), { signal: this.#closed.signal });
    new ResizeObserver(() => this.#draw()).observe(this.#parts.cameras);
    this.#follow(describe, take && !matchMedia("(prefers-reduced-motion: reduce)").matches);
  }

  close() {
    this.#playback.pause();
    this.#closed.abort();
  }

  #build() {
    const [parts, playback, timeline] = [this.#parts, this.#playback, this.#timeline];
    const toggle = (look, text, key) => {
      const made = button(text, text, key, () => {
        made.ariaPressed = this.#look[look] = !this.#look[look];
        this.#draw();
        playback.reload();
      });
      return Object.assign(made, { ariaPressed: this.#look[look] });
    };
    Object.assign(parts, {
      alerts: Object.assign(element("div", "alerts"), { role: "alert" }),
      cameras: element("div", "cameras"),
      views: element("div", "views"),
      play: button(icon("play"), "Play", "Space", () => (playback.playing ? playback.pause() : playback.play()), "primary"),
      earlier: button(icon("earlier"), "Previous event", "[", () => this.#jump(-1)),
      later: button(icon("later"), "Next event", "]", () => this.#jump(1)),
      time: element("span", "time"),
      slider: Object.assign(element("input"), { type: "range", step: "any", ariaLabel: "Position" }),
      speed: select("Speed", SPEEDS.map((speed) => [speed, `${speed}×`]), (speed) => playback.setSpeed(Number(speed))),
      events: select("Go to an event", [], (index) => this.#goTo(this.#events[index])),
      camera: select("Camera shown in the charts", [], (name) => this.#choose(() => (this.#camera = name))),
      overlay: toggle("overlay", "Overlay", "O"),
      closeUp: toggle("closeUp", "Close-up", "U"),
    });
    parts.speed.value = 1;
    parts.slider.oninput = () => playback.seek(parts.slider.valueAsNumber);
    const group = (className, ...controls) => element("div", `group ${className}`, ...controls);
    parts.controls = element(
      "div",
      "controls",
      group(
        "",
        parts.earlier,
        button(icon("back"), "Previous frame", "←", () => playback.step(-1), "small"),
        parts.play,
        button(icon("on"), "Next frame", "→", () => playback.step(1), "small"),
        parts.later,
      ),
      group("position", parts.time, parts.slider),
      group("detail", parts.speed, parts.events, parts.camera),
      group(
        "detail",
        button("−", "Zoom out", "-", () => timeline.zoom(0.5)),
        button("+", "Zoom in", "+", () => timeline.zoom(2)),
        button("All", "Show all", "0", () => timeline.showAll()),
      ),
      group("", parts.overlay, parts.closeUp),
    );
    parts.controls.inert = true;
    const faces = element("section", "card faces detail", element("div", "heading", element("h2", "", "Registered face")), parts.views);
    return [parts.alerts, element("div", "screens", parts.cameras, faces), parts.controls, timeline.element];
  }

  /** Gives undefined, and says why on the page, if there is no answer. */
  async #ask(what, query = {}) {
    if (this.#closed.signal.aborted) return undefined;
    const faces = Object.fromEntries([...this.#faces].map(([camera, face]) => [`face.${camera}`, face]));
    const url = address(`/api/review/${what}`, { name: this.#name, camera: this.#camera, ...faces, ...query });
    this.#trouble = "";
    const answer = await ask(url).catch((error) => void (this.#trouble = reason(error, NO_ANSWER)));
    const alerts = [...(this.#about?.problems ?? []), this.#trouble].filter(Boolean);
    fill(this.#parts.alerts, ...alerts.map((text) => element("p", "fault", text)));
    return answer;
  }

  /** The server reads the results while the first frames are on show, and the charts fill up as it goes. */
  async #follow(describe, play) {
    for (let pause = READING_MS / 8; !this.#closed.signal.aborted; pause = Math.min(2 * pause, READING_MS)) {
      const about = await this.#ask("about");
      if (about) {
        const first = !this.#about;
        this.#about = about;
        this.#playback.span = about.span;
        if (first) this.#begin(about, play);
        else this.#playback.reload();
        this.#timeline.describe(about);
        describe(about);
        if (!about.reading) return;
      }
      await sleep(pause);
    }
  }

  #begin({ cameras, markers, trials, span }, play) {
    const parts = this.#parts;
    for (const { name } of cameras) {
      const choose = (face) => this.#choose(() => (face === null ? this.#faces.delete(name) : this.#faces.set(name, face)));
      const [card, figure] = [new CameraCard(name, choose), new FaceFigure(name)];
      this.#cameras.set(name, { card, figure });
      parts.cameras.append(card.element);
      parts.views.append(figure.element);
      parts.camera.append(new Option(cameraTitle(name), name));
    }
    const usual = this.#take ? "helmet" : "fixed"; // a take's hint is the helmet's
    parts.camera.value = this.#camera = this.#cameras.has(usual) ? usual : cameras[0].name;
    parts.camera.hidden = cameras.length < 2;

    this.#events = [...markers, ...trials.map(([start, , text]) => [start, text])].sort(([a], [b]) => a - b);
    const listed = this.#events.slice(0, LISTED_EVENTS);
    parts.events.append(
      new Option("Go to…", ""),
      ...listed.map(([time, text], index) => new Option(`${clock(time, 1)} ${text.slice(0, 60)}`, index)),
    );
    parts.events.hidden = !listed.length;
    for (const one of [parts.earlier, parts.later]) enable(one, listed.length > 0);
    parts.controls.inert = false;
    this.#playback.seek(span[0]);
    if (play) this.#playback.play();
  }

  #choose(change) {
    change();
    this.#playback.reload();
    this.#timeline.reload();
  }

  #jump(direction) {
    const [events, { target }] = [this.#events, this.#playback];
    this.#goTo(direction > 0 ? events.find(([time]) => time > target) : events.findLast(([time]) => time < target));
  }

  #goTo(event) {
    this.#parts.events.value = "";
    if (!event) return;
    this.#playback.pause();
    this.#playback.seek(event[0]);
  }

  async #load(time, step) {
    const moment = await this.#ask("moment", { time, step, ...(this.#take && !this.#look.overlay && { plain: "" }) });
    if (!moment) return undefined;
    this.#moment = { time: moment.time, cameras: await decoded(moment.cameras) };
    this.#draw();
    this.#timeline.show(moment.time, moment.cameras.find(({ name }) => name === this.#camera).row);
    return moment.time;
  }

  #draw() {
    if (!this.#moment) return;
    const [{ time, cameras }, { span, measures }, parts] = [this.#moment, this.#about, this.#parts];
    cameras.forEach((camera, index) => {
      const [{ card, figure }, chosen] = [this.#cameras.get(camera.name), this.#faces.get(camera.name)];
      const ids = new Set([...this.#about.cameras[index].faces, ...(chosen === undefined ? [] : [chosen])]);
      card.offer(ids.size > 1 ? [[null, "Main face"], ...[...ids].map((id) => [id, `Face ${id}`])] : [], chosen);
      card.show(camera, { ...this.#look, note: "frame" in camera ? `frame ${camera.frame}` : "" });
      figure.show(camera, measures.classes ?? []);
    });
    fill(parts.time, clock(time, 3), element("small", "", ` / ${clock(span[1])}`));
    Object.assign(parts.slider, { min: span[0], max: span[1], ariaValueText: clock(time, 3) });
    if (!parts.slider.matches(":active")) parts.slider.value = time;
  }

  #showPlaying() {
    const [{ play }, { playing }] = [this.#parts, this.#playback];
    const name = playing ? "Pause" : "Play";
    if (play.ariaLabel === name) return;
    Object.assign(play, { ariaLabel: name, title: `${name} (Space)` }).replaceChildren(icon(name.toLowerCase()));
  }

  #press(event) {
    const pressesButton = event.key === " " && event.target.matches("button, summary, [type=checkbox]");
    if (!this.#about || !isShortcut(event) || pressesButton) return;
    const [playback, timeline, parts] = [this.#playback, this.#timeline, this.#parts];
    const move = (step) =>
      event.shiftKey ? playback.seek(playback.target + step * JUMP_SECONDS) : playback.step(step, event.repeat);
    const action = {
      " ": () => parts.play.click(),
      arrowleft: () => move(-1),
      arrowright: () => move(1),
      home: () => playback.seek(-Infinity),
      end: () => playback.seek(Infinity),
      "[": () => this.#jump(-1),
      "]": () => this.#jump(1),
      "+": () => timeline.zoom(2),
      "=": () => timeline.zoom(2),
      "-": () => timeline.zoom(0.5),
      0: () => timeline.showAll(),
      o: () => parts.overlay.click(),
      u: () => parts.closeUp.click(),
    }[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
