// The followed face of one camera: its last seconds as lines, and its facial actions as bars.

import { drawChart } from "../chart.js";
import { classLines, degrees, percent, poseLines, showLegend, shown, strength, titleOf } from "../measures.js";
import { $, element, fill } from "../page.js";

const SECONDS = 20;
const GAP_SECONDS = 1.5;

const history = new Map();

/** An empty row parts one person's lines from the next one's, who did not turn to get there. */
function remember({ name, row }, now) {
  const rows = (history.get(name) ?? []).filter(({ time }) => time > now - SECONDS - 1);
  const last = rows.at(-1);
  if (row && last && row.face !== last.face) rows.push({ time: row.time });
  if (row && (row.frame !== last?.frame || row.face !== last?.face)) rows.push(row);
  history.set(name, rows);
}

function bar(name, value) {
  const level = element("i");
  level.style.width = percent(Math.min(Math.max(value ?? 0, 0), 1));
  return [element("dt", "", titleOf(name)), element("dd", "", element("span", "", level), shown(value, strength))];
}

export function showCharts({ cameras, markers, now, measures }, fresh) {
  if (fresh) history.clear();
  for (const camera of cameras) remember(camera, now);
  const { classes = [], actions = [], pose = [], imu = [] } = measures;
  const rows = history.get($("charted").value);
  const past = {
    span: [now - SECONDS, now],
    times: rows.map(({ time }) => time),
    valuesOf: (key) => rows.map((row) => (Object.hasOwn(row, key) ? row[key] : null)),
    gap: GAP_SECONDS,
    timeLabels: [15, 10, 5, 0].map((ago) => [now - ago, ago ? `−${ago} s` : "now"]),
    markers,
  };
  const [expressions, angles] = [classLines(classes), poseLines({ pose, imu })];
  drawChart($("probabilities"), { ...past, lines: expressions, ticks: [0, 0.25, 0.5, 0.75, 1], label: percent });
  drawChart($("pose"), { ...past, lines: angles, ticks: [-60, -30, 0, 30, 60], label: degrees });
  const { row } = cameras.find(({ name }) => name === $("charted").value);
  showLegend($("probabilities-legend"), expressions, row, percent);
  showLegend($("pose-legend"), angles, row, degrees);
  fill($("actions"), ...actions.flatMap((name) => bar(name, row?.[name])));
}
