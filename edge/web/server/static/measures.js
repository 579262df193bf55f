// The names, colours and units of what is measured.

import { capital, element, fill } from "./page.js";

const EXPRESSIONS = new Map([
  ["neutral", "#b8c4d1"],
  ["happiness", "#f6c453"],
  ["sadness", "#5aa9ff"],
  ["anger", "#ff8577"],
  ["fear", "#b794f6"],
  ["surprise", "#4fd1c5"],
  ["disgust", "#9bd356"],
]);
const AXES = ["#5aa9ff", "#f6c453", "#f687b3"];

export const percent = (value) => `${Math.round(100 * value)}%`;
export const degrees = (value) => `${Math.round(value) || 0}°`;
export const strength = (value) => value.toFixed(2);
export const shown = (value, words) => ((value ?? null) === null ? "–" : words(value));
export const titleOf = (column) => capital(column.replaceAll("_", " "));

/** Any number of colours, of which neighbours are far apart. */
const nthColour = (index) => `oklch(80% 0.14 ${(190 + 137.5 * index) % 360})`;

/** A model's own classes are shown as the user spelt them. */
export function classLines(classes) {
  const usual = classes.every((name) => EXPRESSIONS.has(name));
  return classes.map((key, index) =>
    usual ? { key, title: capital(key), colour: EXPRESSIONS.get(key) } : { key, title: key, colour: nthColour(index) },
  );
}

export const actionLines = (actions) => actions.map((key, index) => ({ key, title: titleOf(key), colour: nthColour(index) }));

export const poseLines = ({ pose, imu }) => [
  ...pose.map((key, index) => ({ key, title: capital(key), colour: AXES[index] })),
  ...imu.map((key, index) => ({ key, colour: AXES[index], dashed: true })),
];

/** Lists each titled line with the row's value. An angle is followed by the IMU's, if there is one. */
export function showLegend(list, lines, row, words) {
  const items = lines.filter(({ title }) => title).map(({ key, title, colour }) => {
    const twin = lines.find((line) => line.dashed && line.key === `imu_${key}`);
    const value = shown(row?.[key], words) + (twin ? ` (IMU ${shown(row?.[twin.key], words)})` : "");
    const item = element("li", "", element("span", "", title), " ", element("b", "", value));
    item.style.setProperty("--tone", colour);
    return item;
  });
  fill(list, ...items);
}
