// The grid of takes. It is one tab stop, and the arrow keys move within it.

import { $, capital, element, enable, fill, onPress } from "../page.js";
import { MOTIONS } from "./stage.js";

const COLUMNS = Object.keys(MOTIONS).length;
const MOVES = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -COLUMNS, ArrowDown: COLUMNS };
const STATES = {
  open: ["", () => "not done"],
  ok: ["✓", () => "accepted"],
  warning: ["!", (checks) => `accepted, but failed ${checks}`],
  unchecked: ["?", (checks) => `accepted, with ${checks} not measured`],
  redo: ["↻", () => "being redone, and the earlier take still counts"],
};

const cells = [];

export const takeName = ({ expression, motion }) => `${capital(expression)}, ${MOTIONS[motion].name.toLowerCase()}`;
const words = (take) => `${takeName(take)}: ${STATES[take.state][1](take.checks.join(" and "))}`;

function setTabStop(stop) {
  for (const cell of cells) cell.tabIndex = cell === stop ? 0 : -1;
}

function build(takes, choose) {
  const heading = (text) => element("th", "", text);
  $("takes").append(element("tr", "", element("td"), ...Object.values(MOTIONS).map(({ name }) => heading(name))));
  const rows = {};
  takes.forEach(({ expression, motion }, index) => {
    rows[expression] ??= $("takes").appendChild(element("tr", "", heading(capital(expression))));
    const cell = element("button");
    onPress(cell, () => choose({ expression, motion }));
    cell.onfocus = () => setTabStop(cell);
    cell.onkeydown = (event) => {
      if (!(event.key in MOVES)) return;
      event.preventDefault();
      cells[index + MOVES[event.key]]?.focus();
    };
    rows[expression].append(element("td", "", cell));
    cells.push(cell);
  });
}

export function showGrid({ takes, expression, motion, actions }, choose) {
  if (!cells.length) build(takes, choose);
  takes.forEach((take, index) => {
    const [cell, current] = [cells[index], take.expression === expression && take.motion === motion];
    Object.assign(cell, { className: take.state, title: words(take), ariaLabel: words(take), ariaCurrent: String(current) });
    fill(cell, STATES[take.state][0]);
    enable(cell, actions.includes("choose"));
    if (current && !cells.includes(document.activeElement)) setTabStop(cell);
  });
  fill($("count"), `${takes.filter(({ state }) => state !== "open").length} of ${takes.length} accepted`);
  const remarkable = takes.filter(({ state }) => state !== "open" && state !== "ok");
  fill($("remarks"), ...remarkable.map((take) => element("li", "", `${STATES[take.state][0]} ${words(take)}`)));
}
