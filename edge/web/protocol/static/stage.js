// The participant's prompts and moving target. The rig plans each take's moments ahead, and this page
// shows them on the rig's clock, so that a marker's time is the time at which its prompt appeared.

import { element, fill, poll } from "../page.js";

const REFRESH_MS = 200;
const SWING_SECONDS = 3;
const STILL_SECONDS = 0.6; // at each end of a take
const CLOCK_SAMPLES = 25;

const FACES = {
  neutral: "a neutral face",
  happiness: "happiness",
  sadness: "sadness",
  anger: "anger",
  fear: "fear",
  surprise: "surprise",
  disgust: "disgust",
};

// How far the target swings: across, up, and in degrees. A head is to be copied, a dot pointed at.
export const MOTIONS = {
  static: { name: "Still", swing: [0, 0, 0], hint: "Keep your head still and look at the dot." },
  tx: { name: "Slide", swing: [52, 0, 0], head: true, hint: "Lean from side to side like this head. Keep facing forward." },
  roll: { name: "Tilt", swing: [0, 0, 35], head: true, hint: "Tilt your head from shoulder to shoulder, like this one." },
  pitch: { name: "Nod", swing: [0, 27, 0], hint: "Nod widely, up and down: follow the dot with your nose." },
  yaw: { name: "Turn", swing: [58, 0, 0], hint: "Turn widely, left and right: follow the dot with your nose." },
  diagonal: { name: "Diagonal", swing: [42, 27, 0], hint: "Lean and turn from corner to corner: follow the dot with your nose." },
};

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** The moment, the headline, what to do with the face, and what to do with the head. */
function words(session, now) {
  if (session?.phase === "finished") return ["away", "All done", "", "Thank you for taking part."];
  if (!session?.rig_running) return ["away", "One moment, please", "", "We will go on shortly."];
  const { phase, expression, motion, timeline } = session;
  const [{ hint }, face] = [MOTIONS[motion], FACES[expression]];
  const wait = `Keep your face relaxed until you see “Show ${face}”.`;
  if (phase === "ready") return ["ready", `Next: ${face}`, `${wait} Then hold it until you see “Relax”.`, hint];
  if (phase !== "recording" || now >= timeline.end) return ["away", "Thank you", "", "Relax for a moment."];
  if (now < timeline.start) {
    return ["countdown", String(Math.ceil(timeline.start - now)), wait, "Look straight ahead and keep still."];
  }
  if (now < timeline.cue) return ["rest", "Relaxed face", "Wait for the cue.", hint];
  if (now < timeline.release) return ["hold", `Show ${face}`, "Hold it until you see “Relax”.", hint];
  return ["rest", "Relax your face", "", hint];
}

/** From -1 to 1, in whole swings that start and end in the middle. */
function swing({ start, end }, now) {
  const seconds = end - start - 2 * STILL_SECONDS;
  const progress = Math.min(Math.max((now - start - STILL_SECONDS) / seconds, 0), 1);
  return Math.sin(2 * Math.PI * progress * Math.max(1, Math.round(seconds / SWING_SECONDS)));
}

/** Plays the session from `path` on `stage`, and hands each answer to `show`, or tells `lost` if one is late. */
export function playSession(stage, path, show = () => {}, lost = () => {}) {
  const [headline, cue, hint] = [element("h1", "headline"), element("p", "cue"), element("p", "hint")];
  const track = svg("line", { class: "path" });
  const dot = svg("circle", { class: "dot", r: 3.5 });
  // It has no mouth, so that it suggests no expression.
  const eyes = [-6, 6].map((cx) => svg("circle", { class: "dot", cx, cy: -3, r: 1.7 }));
  const head = svg("g", { class: "head" }, svg("ellipse", { rx: 15, ry: 19 }), ...eyes, svg("path", { d: "M0 1v5" }));
  const target = svg("g", { class: "target" }, dot, head);
  stage.append(headline, cue, svg("svg", { viewBox: "-75 -31 150 62", "aria-hidden": true }, track, target), hint);

  let session = null;
  let clocks = [];
  let animation;

  function draw() {
    const best = clocks.reduce((a, b) => (b.trip < a.trip ? b : a), { trip: Infinity, offset: 0 });
    const now = performance.now() / 1000 + best.offset;
    const [moment, title, forFace, forHead] = words(session, now);
    stage.dataset.moment = moment;
    fill(headline, title);
    fill(cue, forFace);
    fill(hint, forHead);
    if (moment === "away") return;
    const motion = MOTIONS[session.motion];
    const [across, up, degrees] = motion.swing;
    const reach = moment === "ready" ? 0 : swing(session.timeline, now);
    head.style.display = motion.head ? "" : "none";
    dot.style.display = motion.head ? "none" : "";
    for (const [name, value] of Object.entries({ x1: -across, y1: up, x2: across, y2: -up })) track.setAttribute(name, value);
    target.setAttribute("transform", `translate(${reach * across} ${-reach * up}) rotate(${reach * degrees} 0 19)`);
    if (moment !== "ready") animation = requestAnimationFrame(draw);
  }

  function update(state, sent) {
    // The quickest recent round trip gives the best reading of the rig's clock.
    const trip = (performance.now() - sent) / 1000;
    if (!state?.timeline) clocks = []; // each take reads the clock anew: the rig may have restarted
    else clocks = [...clocks.slice(-CLOCK_SAMPLES), { trip, offset: state.now - sent / 1000 - trip / 2 }];
    session = state;
    cancelAnimationFrame(animation);
    draw();
    if (state) show(state);
  }

  poll(path, REFRESH_MS, update, ({ late }) => {
    if (!late) update(null); // a take's moments are planned ahead, so a slow answer need not interrupt it
    lost(late);
  });
}
