// Lines over the last seconds. An empty value or a silence leaves a gap.

export const SECONDS = 20;
const GAP_SECONDS = 1.5;
const MARGIN = { left: 42, right: 6, top: 8, bottom: 20 };

/** `lines` are {key, colour, dashed} into `rows`; `ticks` span the axis, and `label` words one. */
export function drawChart(canvas, { rows, markers, now, lines, ticks, label }) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const x = (time) => right - ((now - time) / SECONDS) * (right - left);
  const y = (value) => bottom - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (bottom - top);

  Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "right", textBaseline: "middle" });
  for (const tick of ticks) {
    pen.fillStyle = "#2b3845";
    pen.fillRect(left, Math.round(y(tick)), right - left, 1);
    pen.fillStyle = "#a0afbf";
    pen.fillText(label(tick), left - 6, y(tick));
  }
  for (let ago = 0; ago < SECONDS; ago += 5) pen.fillText(ago ? `−${ago} s` : "now", x(now - ago), height - 7);

  pen.rect(left, 0, right - left, bottom + 2);
  pen.clip();
  Object.assign(pen, { lineWidth: 2, lineJoin: "round" });
  for (const { key, colour, dashed } of lines) {
    pen.strokeStyle = colour;
    pen.setLineDash(dashed ? [4, 5] : []);
    pen.beginPath();
    let drawn = -Infinity;
    for (const row of rows) {
      const value = row[key] ?? null;
      if (value !== null) pen[row.time - drawn < GAP_SECONDS ? "lineTo" : "moveTo"](x(row.time), y(value));
      drawn = value === null ? -Infinity : row.time;
    }
    pen.stroke();
  }
  pen.fillStyle = "#e9eef4";
  markers.forEach(({ time, text }, index) => {
    pen.fillRect(x(time), top, 1, bottom - top);
    pen.fillText(text.slice(0, 24), x(time) - 5, top + 22 + 15 * (index % 4));
  });
}
