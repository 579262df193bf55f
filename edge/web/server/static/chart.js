// Lines over a span of time. An empty value or a silence leaves a gap.

export const AXIS_WIDTH = 44;
export const INK = { grid: "#2b3845", soft: "#a0afbf", text: "#e9eef4", accent: "#4fd1c5", warning: "#f6c453" };
const PADDING = 8;
const TIME_AXIS_HEIGHT = 14;

/** Clears the canvas at its size on the screen, and gives a pen that draws in CSS pixels. */
export function freshPen(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle", lineJoin: "round" });
  return { pen, width, height };
}

/** Where a time lies on a canvas of that width. */
export const timeScale = ([start, end], width) => (time) =>
  AXIS_WIDTH + ((time - start) / (end - start)) * (width - AXIS_WIDTH);

/**
 * `lines` are {key, colour, dashed}, and `valuesOf(key)` gives a line's value at each of `times`.
 * Points more than `gap` seconds apart are not joined. `ticks` span the axis, and `label` words one.
 * `timeLabels` and `markers` are pairs of a time and a text.
 */
export function drawChart(canvas, { span, times, valuesOf, gap, lines, ticks, label, timeLabels = [], markers = [] }) {
  const { pen, width, height } = freshPen(canvas);
  const [top, bottom] = [PADDING, height - PADDING - (timeLabels.length ? TIME_AXIS_HEIGHT : 0)];
  const x = timeScale(span, width);
  const y = (value) => bottom - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (bottom - top);

  pen.textAlign = "right";
  for (const tick of ticks) {
    pen.fillStyle = INK.grid;
    pen.fillRect(AXIS_WIDTH, Math.round(y(tick)), width, 1);
    pen.fillStyle = INK.soft;
    pen.fillText(label(tick), AXIS_WIDTH - 6, y(tick));
  }
  for (const [time, text] of timeLabels) pen.fillText(text, x(time), height - 7);

  pen.rect(AXIS_WIDTH, 0, width, bottom + 2);
  pen.clip();
  markers.forEach(([time, text], index) => {
    pen.fillStyle = INK.soft;
    pen.fillRect(x(time), top, 1, bottom - top);
    pen.fillStyle = INK.text;
    pen.fillText(text.slice(0, 24), x(time) - 5, top + 14 + 15 * (index % 4));
  });
  Object.assign(pen, { lineWidth: 2, lineCap: "round" });
  for (const { key, colour, dashed } of lines) {
    pen.strokeStyle = colour;
    pen.setLineDash(dashed ? [3, 6] : []);
    pen.beginPath();
    let drawn = -Infinity;
    valuesOf(key).forEach((value, index) => {
      const time = times[index];
      if (value !== null) {
        if (time - drawn > gap) pen.moveTo(x(time) - 0.1, y(value)); // a lone value is a dot
        pen.lineTo(x(time), y(value));
      }
      drawn = value === null ? -Infinity : time;
    });
    pen.stroke();
  }
}
