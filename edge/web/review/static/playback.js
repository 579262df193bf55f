// Which moment is on show. It asks for one at a time, so a slow link skips frames and nothing queues.

import { sleep } from "../page.js";

const FRAME_MS = 1000 / 30;

/** Runs `work` now, or once more when the run that is under way has ended. */
export function oneAtATime(work) {
  let [running, again] = [false, false];
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

/** `load(time, step)` shows a moment, and gives its time, or undefined if it failed. */
export class Playback {
  span = [0, 1];
  /** The time of the frame on show. */
  time = 0;
  /** The time that was last asked for, which may lie between two frames. */
  target = 0;
  speed = 1;
  loop = false;
  playing = false;
  #moves = []; // those that have not been asked for yet
  #clock;
  #load;
  #changed;

  constructor(load, changed) {
    [this.#load, this.#changed] = [load, changed];
  }

  seek(time) {
    this.target = Math.min(Math.max(time, this.span[0]), this.span[1]);
    this.#clock = { time: this.target, at: performance.now() };
    this.#moves = [{ time: this.target }];
    this.#run();
  }

  /** Every press counts, but a key that is held down runs no faster than the frames come. */
  step(step, held = false) {
    this.pause();
    if (held && this.#moves.length) return;
    this.#moves.push({ step });
    this.#run();
  }

  reload() {
    if (!this.#moves.length) this.#moves.push({});
    this.#run();
  }

  play() {
    this.playing = true;
    this.#changed();
    this.seek(this.target >= this.span[1] ? this.span[0] : this.target);
  }

  pause() {
    this.playing = false;
    this.#changed();
  }

  setSpeed(speed) {
    this.#clock = { time: this.target, at: performance.now() };
    this.speed = speed;
  }

  #run = oneAtATime(async () => {
    while (this.#moves.length || this.playing) {
      const began = performance.now();
      if (!this.#moves.length) this.#advance();
      const move = this.#moves.shift();
      const time = await this.#load(move.time ?? this.time, move.step ?? 0);
      if (time === undefined) this.pause();
      else this.time = time;
      if (move.step && !this.#moves.some(({ time }) => time !== undefined)) this.target = this.time;
      if (this.playing) await sleep(began + FRAME_MS - performance.now());
      if (this.playing && document.hidden) this.pause();
    }
  });

  #advance() {
    const due = this.#clock.time + ((performance.now() - this.#clock.at) / 1000) * this.speed;
    if (due < this.span[1]) return this.#moves.push({ time: (this.target = due) });
    if (!this.loop) this.pause();
    this.seek(this.span[this.loop ? 0 : 1]);
  }
}
