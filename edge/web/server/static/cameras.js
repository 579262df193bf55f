// Each camera's picture with its faces, and the registered face, live or replayed.

import { freshPen, INK } from "./chart.js";
import { classLines, percent, shown, strength } from "./measures.js";
import { capital, element, fill } from "./page.js";

const CLOSE_UP = 1.6; // times the size of the face
const STATUS = {
  ok: ["ok", "Face found"],
  unreliable: ["warning", "Face unclear"],
  no_face: ["warning", "No face"],
  absent: ["warning", "Followed face not in view"],
  untracked: ["warning", "Waiting for tracking"],
  pending: ["", "Results not read yet"],
  no_result: ["warning", "No result for this frame"],
  error: ["fault", "Unreadable picture"],
  silent: ["fault", "No picture"],
};

export const cameraTitle = (name) => (name === "main" ? "Camera" : `${capital(name)} camera`);

const bitmap = (jpeg) =>
  jpeg ? createImageBitmap(new Blob([Uint8Array.from(atob(jpeg), (letter) => letter.charCodeAt(0))])) : null;

/** Done for all cameras before any is drawn, so that pictures and values change together. */
export const decoded = (cameras) =>
  Promise.all(
    cameras.map(async (camera) => ({ ...camera, picture: await bitmap(camera.picture), view: await bitmap(camera.view) })),
  );

function drawFace(pen, place, { id, status, box: [x, y, width, height], followed, outlines }, among) {
  const [[left, top], [right, bottom]] = [place(x, y), place(x + width, y + height)];
  pen.strokeStyle = pen.fillStyle = !followed ? INK.soft : status === "ok" ? INK.accent : INK.warning;
  pen.lineWidth = 1.2;
  pen.beginPath();
  for (const line of outlines) {
    pen.moveTo(...place(...line[0]));
    for (const point of line) pen.lineTo(...place(...point));
  }
  pen.stroke();
  pen.lineWidth = followed ? 2 : 1;
  if (among > 1 || !outlines.length) pen.strokeRect(left, top, right - left, bottom - top);
  if (among === 1) return;
  const [text, above] = [followed ? `Following face ${id}` : `Face ${id}`, Math.max(top - 18, 0)];
  pen.fillRect(left - 1, above, pen.measureText(text).width + 10, 18);
  pen.fillStyle = "#0f141a";
  pen.fillText(text, left + 4, above + 10);
}

/** `choose` is given the id of a face that the user picks, or null for none in particular. */
export class CameraCard {
  #title = element("span");
  #status = element("small");
  #faces = element("select");
  #canvas = element("canvas");
  #faceAt = () => undefined;

  constructor(name, choose) {
    this.#title.append(cameraTitle(name));
    Object.assign(this.#canvas, { role: "img", ariaLabel: cameraTitle(name) });
    Object.assign(this.#faces, { hidden: true, ariaLabel: `${cameraTitle(name)}: face to follow` });
    this.#faces.onchange = () => choose(this.#faces.value === "" ? null : Number(this.#faces.value));
    this.#canvas.onclick = ({ offsetX, offsetY }) => {
      const face = this.#faceAt(offsetX, offsetY);
      if (face) choose(face.id);
    };
    const heading = element("div", "heading", element("h2", "", this.#title), this.#status, this.#faces);
    this.element = element("section", "card camera", heading, element("div", "picture", this.#canvas));
  }

  /** `choices` are pairs of a face's id and its name. */
  offer(choices, chosen) {
    fill(this.#faces, ...choices.map(([id, name]) => new Option(name, id ?? "")));
    if (this.#faces.value !== String(chosen ?? "")) this.#faces.value = chosen ?? "";
    this.#faces.hidden = choices.length < 2;
  }

  show({ name, status, picture, width, faces, row }, { overlay = true, closeUp = false, note = "" } = {}) {
    const [tone, words] = STATUS[status];
    const detail = status === "unreliable" && row?.reason ? row.reason.replace("_", " ") : row?.identity;
    fill(this.#title, cameraTitle(name), note && element("small", "", note));
    this.#status.className = tone;
    fill(this.#status, detail ? `${words}: ${detail}` : words);
    const { pen, ...room } = freshPen(this.#canvas);
    this.#faceAt = () => undefined;
    if (!picture) return;

    width ??= picture.width;
    const height = (width * picture.height) / picture.width;
    const face = closeUp && faces.find(({ followed }) => followed);
    const [x, y, wide, high] = face ? face.box : [0, 0, width, height];
    const scale = Math.min(room.width / wide, room.height / high) / (face ? CLOSE_UP : 1);
    const place = (across, down) => [
      room.width / 2 + (across - x - wide / 2) * scale,
      room.height / 2 + (down - y - high / 2) * scale,
    ];
    pen.drawImage(picture, ...place(0, 0), width * scale, height * scale);
    if (overlay) for (const one of faces) drawFace(pen, place, one, faces.length);
    this.#faceAt = (across, down) =>
      faces.find(({ box }) => {
        const [left, top] = place(box[0], box[1]);
        return across > left && across < left + box[2] * scale && down > top && down < top + box[3] * scale;
      });
  }
}

/** The followed face of one camera, turned to the front, with its expression and quality. */
export class FaceFigure {
  #canvas = element("canvas");
  #answer = element("strong");
  #quality = element("small");
  note = element("small", "note");

  constructor(name) {
    Object.assign(this.#canvas, { role: "img", ariaLabel: `${cameraTitle(name)}: registered face` });
    const caption = element("small", "", cameraTitle(name));
    this.element = element("figure", "", caption, this.#canvas, this.#answer, this.#quality, this.note);
  }

  show({ view, row }, classes) {
    const { pen, width, height } = freshPen(this.#canvas);
    if (view) pen.drawImage(view, 0, 0, width, height);
    const line = classLines(classes).find(({ key }) => key === row?.expression);
    this.#answer.style.color = line?.colour ?? "";
    fill(this.#answer, shown(line, ({ key, title }) => `${title} ${percent(row[key])}`));
    fill(this.#quality, `Quality ${shown(row?.quality, strength)}`);
  }
}
