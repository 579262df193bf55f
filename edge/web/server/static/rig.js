// The rig's cameras, alerts and connection, as the dashboard and the protocol's operator see them.

import { $, capital, element, fill, poll, setChip } from "./page.js";

const STATUS = {
  ok: ["ok", "Face found"],
  unreliable: ["warning", "Face unclear"],
  no_face: ["warning", "No face"],
  untracked: ["warning", "Waiting for tracking"],
  error: ["fault", "Unreadable picture"],
  silent: ["fault", "No picture"],
};

export const cameraTitle = (name) => (name === "main" ? "Camera" : `${capital(name)} camera`);

export async function paint(canvas, jpeg) {
  const bytes = Uint8Array.from(atob(jpeg), (letter) => letter.charCodeAt(0));
  const picture = await createImageBitmap(new Blob([bytes]));
  Object.assign(canvas, { width: picture.width, height: picture.height });
  canvas.getContext("2d").drawImage(picture, 0, 0);
  picture.close();
}

function drawFaces(canvas, { width, faces }) {
  const pen = canvas.getContext("2d");
  pen.scale(canvas.width / width, canvas.width / width);
  pen.lineWidth = width / 450;
  pen.lineJoin = "round";
  for (const face of faces) {
    pen.strokeStyle = face.status === "ok" ? "#4fd1c5" : "#f6c453";
    pen.beginPath();
    for (const line of face.outlines) {
      pen.moveTo(...line[0]);
      for (const point of line) pen.lineTo(...point);
    }
    pen.stroke();
  }
}

async function showCamera(card, camera) {
  const [tone, words] = STATUS[camera.status];
  const many = camera.faces.length > 1 ? ` (the largest of ${camera.faces.length})` : "";
  const name = camera.row?.identity ? `: ${camera.row.identity}` : "";
  fill(card.querySelector("h2"), cameraTitle(camera.name), element("small", tone, words + name + many));
  const canvas = card.querySelector("canvas");
  canvas.classList.toggle("stale", !camera.picture);
  if (!camera.picture) return;
  await paint(canvas, camera.picture);
  if (camera.faces.length) drawFaces(canvas, camera);
}

function cameraCard({ name }) {
  const canvas = Object.assign(element("canvas"), { role: "img", ariaLabel: cameraTitle(name) });
  return element("section", "card", element("h2"), canvas);
}

function showAlerts(alerts) {
  fill($("alerts"), ...alerts.map((text) => element("p", "fault", text)));
}

/** Keeps the shared parts of the page current. `show` is also told when the run is a new one. */
export function watchRig(intervalMs, show = () => {}) {
  let run;
  async function update(live) {
    const fresh = live.run !== run;
    run = live.run;
    if (fresh) $("cameras").replaceChildren(...live.cameras.map(cameraCard));
    document.body.classList.remove("offline");
    setChip($("link"), "ok", "Connected");
    $("simulated").hidden = !live.simulated;
    showAlerts(live.alerts);
    await Promise.all(live.cameras.map((camera, index) => showCamera($("cameras").children[index], camera)));
    await show(live, fresh);
  }
  function lost(text) {
    document.body.classList.add("offline");
    setChip($("link"), "fault", "Not connected");
    showAlerts([text]);
  }
  poll("/api/live", intervalMs, update, lost);
}
