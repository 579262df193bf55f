import { drawChart, SECONDS } from "../chart.js";
import { $, act, capital, element, fill, onPress, shortcuts } from "../page.js";
import { cameraTitle, paint, watchRig } from "../rig.js";

const REFRESH_MS = 100;
const EXPRESSIONS = {
  neutral: "#b8c4d1",
  happiness: "#f6c453",
  sadness: "#5aa9ff",
  anger: "#ff6f61",
  fear: "#b794f6",
  surprise: "#4fd1c5",
  disgust: "#9bd356",
};
const AXES = { yaw: "#5aa9ff", pitch: "#f6c453", roll: "#f687b3" };

let history = {};
let recording = false;

const percent = (value) => `${Math.round(100 * value)}%`;
const degrees = (value) => `${Math.round(value)}°`;
const shown = (value, words) => ((value ?? null) === null ? "–" : words(value));
const lines = (colours, prefix = "") =>
  Object.entries(colours).map(([key, colour]) => ({ key: prefix + key, colour, dashed: prefix !== "" }));

function startRun({ cameras, imu }) {
  history = Object.fromEntries(cameras.map(({ name }) => [name, []]));
  $("views").replaceChildren(
    ...cameras.map(({ name }) =>
      element("figure", "", element("small", "", cameraTitle(name)), element("canvas"), element("strong")),
    ),
  );
  $("charted").replaceChildren(...cameras.map(({ name }) => new Option(cameraTitle(name), name)));
  $("charted").value = "fixed" in history ? "fixed" : cameras[0].name;
  $("charted").hidden = cameras.length < 2;
  $("zero").hidden = $("pose-note").hidden = !imu;
}

async function showView(figure, { view, row }) {
  const canvas = figure.querySelector("canvas");
  if (view) await paint(canvas, view);
  else canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
  const answer = figure.querySelector("strong");
  answer.style.color = EXPRESSIONS[row?.expression] ?? "";
  fill(answer, shown(row?.expression, (name) => `${capital(name)} ${percent(row[name])}`));
}

function showLegend(list, colours, words) {
  const items = Object.entries(colours).map(([key, colour]) => {
    const item = element("li", "", words(key));
    item.style.setProperty("--tone", colour);
    return item;
  });
  fill(list, ...items);
}

function showCharts({ cameras, markers, now, imu }) {
  for (const { name, row } of cameras) {
    history[name] = history[name].filter(({ time }) => time > now - SECONDS - 1);
    if (row && row.frame !== history[name].at(-1)?.frame) history[name].push(row);
  }
  const past = { rows: history[$("charted").value], markers, now };
  drawChart($("probabilities"), {
    ...past,
    lines: lines(EXPRESSIONS),
    ticks: [0, 0.25, 0.5, 0.75, 1],
    label: percent,
  });
  drawChart($("pose"), {
    ...past,
    lines: [...lines(AXES), ...lines(AXES, "imu_")],
    ticks: [-60, -30, 0, 30, 60],
    label: degrees,
  });
  const row = cameras.find(({ name }) => name === $("charted").value).row ?? {};
  const byImu = (axis) => (imu ? ` (IMU ${shown(row[`imu_${axis}`], degrees)})` : "");
  showLegend($("probabilities-legend"), EXPRESSIONS, capital);
  showLegend($("pose-legend"), AXES, (axis) => `${capital(axis)} ${shown(row[axis], degrees)}${byImu(axis)}`);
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

function showRecording(file) {
  recording = file !== null;
  $("record").className = recording ? "stop" : "primary";
  fill($("record").firstChild, recording ? "Stop recording" : "Start recording");
  Object.assign($("recording"), { hidden: !recording, title: file ?? "", textContent: "Recording" });
}

watchRig(REFRESH_MS, async (live, fresh) => {
  if (fresh) startRun(live);
  showRecording(live.recording);
  showCharts(live);
  fill($("processes"), ...Object.entries(live.health.processes ?? {}).map(processRow));
  fill($("disk"), shown(live.health.disk?.free, (bytes) => `${(bytes / 1e9).toFixed(1)} GB free`));
  $("calibrated").hidden = !live.cameras.some(({ row }) => row?.calibrated);
  await Promise.all(live.cameras.map((camera, index) => showView($("views").children[index], camera)));
});

const control = (command, more) => act("/api/control", { command, ...more });
onPress($("record"), () => control(recording ? "stop_recording" : "record"));
onPress($("calibrate"), () => control("calibrate"));
onPress($("zero"), () => control("zero_imu"));
$("marker").onsubmit = async (event) => {
  event.preventDefault();
  if (await control("mark", { text: $("marker-text").value })) $("marker").reset();
};
shortcuts({ r: "record", c: "calibrate", z: "zero", m: "marker-text" });
