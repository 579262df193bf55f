import { $, act, capital, element, fill, onPress, setChip, shortcuts, withToken } from "../page.js";
import { watchRig } from "../rig.js";
import { MOTIONS, playSession } from "./stage.js";

const CAMERAS_MS = 200;
const BUTTONS = { ready: ["start"], recording: ["stop"], review: ["accept", "redo"] };
const STEPS = { ready: "Next take", recording: "Recording", checking: "Checking", review: "Keep this take?" };
const VERDICTS = { true: ["ok", "✓"], false: ["fault", "✗"], null: ["warning", "?"] };
const MARKS = { ok: ["✓", "accepted"], warning: ["!", "accepted with a failed check"], open: ["", "not done"] };

const cells = new Map();
let turn;

const takeName = ({ expression, motion }) => `${capital(expression)}, ${MOTIONS[motion].name.toLowerCase()}`;

/** `turn` says what this page was showing, so that a second press cannot act on the take after it. */
const decide = (action, more) => act("/api/session", { action, turn, ...more });

function buildGrid(takes) {
  const heading = (text) => element("th", "", text);
  $("takes").append(element("tr", "", heading(""), ...Object.values(MOTIONS).map(({ name }) => heading(name))));
  const rows = {};
  for (const { expression, motion } of takes) {
    rows[expression] ??= $("takes").appendChild(element("tr", "", heading(capital(expression))));
    const cell = Object.assign(element("button"), { onclick: () => decide("choose", { expression, motion }) });
    rows[expression].append(element("td", "", cell));
    cells.set(`${expression}-${motion}`, cell);
  }
}

function showGrid(session) {
  if (!cells.size) buildGrid(session.takes);
  for (const take of session.takes) {
    const [mark, words] = MARKS[take.state];
    const current = take.expression === session.expression && take.motion === session.motion;
    Object.assign(cells.get(`${take.expression}-${take.motion}`), {
      className: take.state,
      textContent: mark,
      ariaLabel: `${takeName(take)}: ${words}`,
      ariaCurrent: String(current),
      disabled: !["ready", "finished"].includes(session.phase),
    });
  }
  const done = session.takes.filter(({ state }) => state !== "open").length;
  fill($("count"), `${done} of ${session.takes.length} accepted`);
}

function advice({ phase, problem, replaces, folder }) {
  if (problem) return problem;
  if (phase === "finished") return `The takes are in ${folder}. You can close this page, or choose a take to do again.`;
  if (phase === "recording") return "The participant is following the screen. A stopped take does not count.";
  if (phase !== "ready") return "";
  if (replaces) return "This take is already accepted. The earlier one counts until you accept the new one.";
  return "Start when the participant has read the prompt and faces the screen.";
}

function checkLine({ name, passed, detail }) {
  const [tone, sign] = VERDICTS[passed];
  return element("li", tone, element("strong", "", `${sign} ${name}`), detail);
}

function show(session) {
  if (!session) return;
  const { phase, checks } = session;
  turn = session.turn;
  fill($("subject"), session.subject);
  if (session.screen_open) setChip($("screen"), "ok", "Participant's screen is on");
  else setChip($("screen"), "warning", "Participant's screen is off");
  fill($("step"), STEPS[phase] ?? "Finished");
  fill($("title"), phase === "finished" ? "Every take is accepted" : takeName(session));
  $("advice").className = session.problem ? "fault" : "";
  fill($("advice"), advice(session));
  fill($("checks"), ...checks.map(checkLine));
  for (const id of Object.values(BUTTONS).flat()) $(id).hidden = !BUTTONS[phase]?.includes(id);
  const good = checks.every(({ passed }) => passed !== false);
  fill($("accept").firstChild, good ? "Accept" : "Accept anyway");
  $("accept").className = good ? "primary" : "";
  $("redo").className = good ? "" : "primary";
  showGrid(session);
}

for (const action of Object.values(BUTTONS).flat()) onPress($(action), () => decide(action));
$("open-participant").href = withToken("/participant");
$("open-dashboard").href = withToken("/dashboard");
shortcuts({ s: "start", x: "stop", a: "accept", r: "redo" });
playSession($("stage"), "/api/session", show);
watchRig(CAMERAS_MS);
