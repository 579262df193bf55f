import { percent } from "../measures.js";
import { $, act, address, element, enable, fill, onPress, setChip, shortcuts } from "../page.js";
import { Player } from "../review/player.js";
import { watchRig } from "../rig.js";
import { showGrid, takeName } from "./grid.js";
import { playSession } from "./stage.js";

const CAMERAS_MS = 200;
const SILENCE =
  "No connection to the session. If you ended it with Ctrl-C, run the same command again to resume. This page will find it.";
const KEYS = { s: "start", x: "stop", a: "accept", r: "redo", k: "keep" };
const STEPS = { ready: "Next take", recording: "Recording", checking: "Checking", review: "Keep this take?", finished: "Finished" };
const VERDICTS = { true: ["ok", "✓"], false: ["fault", "✗"], null: ["warning", "?"] };

let last;
let replay = {};

/** `turn` says what this page was showing, so that a second press cannot act on the take after it. */
const decide = (action, more) => act("/api/session", { action, turn: last.turn, ...more });

function advice({ phase, actions, replaces, folder, screen_open: screenOpen }) {
  if (phase === "finished") return `The takes are in ${folder}. You can close this page, or choose a take to do again.`;
  if (phase === "recording") {
    const screen = screenOpen ? "The participant's screen shows the prompts." : "The participant's screen is off, so they see no prompts.";
    return `${screen} A stopped take does not count.`;
  }
  if (phase !== "ready") return "";
  if (!actions.includes("start")) return "The next take can start once the rig is running again.";
  if (!screenOpen) return "Open the participant's screen first, or they will see no prompts.";
  if (replaces) return "This take is already accepted. The earlier one counts until you accept the new one.";
  return "Start when the participant has read the prompt and faces the screen.";
}

function checkLine({ name, passed, detail }) {
  const [tone, sign] = VERDICTS[passed];
  return element("li", tone, element("strong", "", `${sign} ${name}`), detail);
}

/** Only a hint: the takes may be meant to test this very model. */
function readingLine({ reading, expression }) {
  if (!reading) return [];
  const saw = `It read ${reading.expression} in ${percent(reading.share)} of the held frames`;
  const detail = reading.as_asked === false ? `${saw}, not ${expression}. Judge by the replay.` : `${saw}.`;
  return [element("li", reading.as_asked === false ? "hint warning" : "hint", element("strong", "", "Model's hint"), detail)];
}

function showReplay(take) {
  if (take === replay.take) return;
  if ($("replay").contains(document.activeElement)) $("start").focus();
  replay.player?.close();
  $("replay").hidden = !take;
  $("live").hidden = Boolean(take);
  replay = { take, player: take && new Player($("replay"), `take/${take}`, { take: true }) };
}

function show(session) {
  last = session;
  const { phase, checks, actions } = session;
  fill($("subject"), session.subject);
  if (session.screen_open) setChip($("screen"), "ok", "Participant's screen is on");
  else setChip($("screen"), "warning", "Participant's screen is off");
  fill($("step"), STEPS[phase]);
  fill($("title"), phase === "finished" ? "Every take is accepted" : takeName(session));
  fill($("problem"), session.problem ?? "");
  fill($("advice"), advice(session));
  fill($("checks"), ...checks.map(checkLine), ...readingLine(session));
  for (const action of Object.values(KEYS)) enable($(action), actions.includes(action));
  if (!actions.includes("keep") && document.activeElement === $("keep")) $("redo").focus();
  $("keep").hidden = !actions.includes("keep");
  const failed = checks.some(({ passed }) => passed === false);
  $("accept").className = failed || session.reading?.as_asked === false ? "" : "primary";
  $("redo").className = failed ? "primary" : "";
  showGrid(session, (take) => decide("choose", take));
  showReplay(session.take);
}

/** Over a slow link the buttons still work: the session refuses a press that comes too late. */
function showLost(late) {
  if (!late) for (const action of Object.values(KEYS)) enable($(action), false);
  if (!last) return;
  if (!late) showGrid({ ...last, actions: [] });
  setChip($("screen"), "", "Participant's screen");
  fill($("step"), "Not connected");
  fill($("advice"), last.phase === "recording" ? "If the session was ended during this take, the take does not count." : "");
}

for (const action of Object.values(KEYS)) onPress($(action), () => decide(action));
showLost();
$("open-participant").href = address("/participant");
$("open-dashboard").href = address("/dashboard");
shortcuts(Object.fromEntries(Object.entries(KEYS).map(([key, action]) => [key, [action]])));
playSession($("stage"), "/api/session", show, showLost);
watchRig(CAMERAS_MS, SILENCE);
