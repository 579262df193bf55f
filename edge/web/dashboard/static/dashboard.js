import { cameraTitle, FaceFigure } from "../cameras.js";
import { shown } from "../measures.js";
import { $, address, clock, element, enable, fill, onPress, shortcuts } from "../page.js";
import { control, watchRig } from "../rig.js";
import { showCharts } from "./charts.js";

const REFRESH_MS = 100;
const SILENCE = "No connection to the rig. The values below are old. Trying again…";

let figures = [];
let lastRecording = null;

function startRun({ cameras, imu }) {
  figures = cameras.map(({ name }) => new FaceFigure(name));
  $("views").replaceChildren(...figures.map((figure) => figure.element));
  $("charted").replaceChildren(...cameras.map(({ name }) => new Option(cameraTitle(name), name)));
  $("charted").value = (cameras.find(({ name }) => name === "fixed") ?? cameras[0]).name;
  $("charted").hidden = cameras.length < 2;
  $("zero").hidden = $("pose-note").hidden = !imu;
}

function showRecorder(tone, state, { name = "", seconds } = {}) {
  $("recording").className = tone;
  $("recording").title = name;
  fill($("recording-state"), state);
  fill($("elapsed"), seconds === undefined ? "" : clock(Math.floor(seconds)));
  fill($("recording-name"), name);
}

function showRecording({ recording, last_recording: last }) {
  lastRecording = recording;
  enable($("record"), !recording);
  enable($("stop"), Boolean(recording));
  if (recording) showRecorder("fault live", "Recording", recording);
  else if (last) showRecorder(last.error ? "fault" : "ok", last.error ? "Ended early" : "Saved", last);
  else showRecorder("", "Not recording");
}

/** Whether the recording goes on is not known, so the page does not say. Over a slow link, Stop still works. */
function showLost(late) {
  if (!late) for (const id of ["record", "stop"]) enable($(id), false);
  showRecorder("warning", "Unknown", { name: lastRecording ? `Was recording ${lastRecording.name}` : "" });
  for (const row of $("processes").children) row.className = "";
}

function showCalibration({ cameras, health }) {
  cameras.forEach(({ calibration, row }, index) => {
    const { note } = figures[index];
    const [tone, words] = row?.calibrated ? ["ok", "Calibrated"] : ["", row?.status === "ok" ? "Not calibrated" : ""];
    note.className = `note ${calibration.waiting ? "warning" : tone}`;
    fill(note, calibration.waiting ? "Calibrating…" : words);
  });
  const failed = Map.groupBy(cameras.filter(({ calibration }) => calibration.problem), ({ calibration }) => calibration.problem);
  const where = (some) => (some.length < cameras.length ? ` in the ${some.map(({ name }) => name).join(" and ")} camera` : "");
  fill($("calibration"), ...[...failed].map(([problem, some]) => element("p", "", `Calibration failed${where(some)}. ${problem}`)));
  $("allow-smile").hidden = !cameras.some(({ calibration }) => calibration.smiling);
  enable($("clear"), health.calibrated?.length > 0 || failed.size > 0);
}

function processRow([name, { state, rate, latency, drops }]) {
  const cells = [
    name,
    state,
    shown(rate, (value) => value.toFixed(0)),
    shown(latency, (value) => `${(1000 * value).toFixed(0)} ms`),
    shown(drops, String),
  ];
  return element("tr", state === "running" ? "ok" : "fault", ...cells.map((text) => element("td", "", text)));
}

function show(live, fresh) {
  if (fresh) startRun(live);
  live.cameras.forEach((camera, index) => figures[index].show(camera, live.measures.classes ?? []));
  showCalibration(live);
  showCharts(live, fresh);
  fill($("processes"), ...Object.entries(live.health.processes ?? {}).map(processRow));
  fill($("disk"), shown(live.health.disk?.free, (bytes) => `${(bytes / 1e9).toFixed(1)} GB free`));
  showRecording(live);
  if (!live.answering) showLost(true);
}

/** The field is emptied and left at once, so a second Enter sends nothing and the keys work again. */
async function addMarker(event) {
  event.preventDefault();
  const field = $("marker-text");
  const text = field.value;
  field.value = "";
  field.blur();
  if (text && !(await control("mark", { text }))) field.value ||= text;
}

$("open-recordings").href = address("/recordings");
$("marker").onsubmit = addMarker;
onPress($("record"), () => control("record"));
onPress($("stop"), () => control("stop_recording"));
onPress($("calibrate"), () => control("calibrate"));
onPress($("allow-smile"), () => control("calibrate", { allow_smile: true }));
onPress($("clear"), () => control("clear_calibration"));
onPress($("zero"), () => control("zero_imu"));
shortcuts({ r: ["record", "stop"], c: ["calibrate"], z: ["zero"], m: ["marker-text"] });
watchRig(REFRESH_MS, SILENCE, show, showLost);
