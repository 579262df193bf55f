// The rig's cameras, alerts and connection, as the dashboard and the protocol's operator see them.

import { CameraCard, decoded } from "./cameras.js";
import { $, act, poll, setChip, showAlerts } from "./page.js";

export const control = (command, more) => act("/api/control", { command, ...more });

function showConnection(state, words, alerts) {
  document.body.classList.toggle("offline", state !== "ok");
  setChip($("link"), state, words);
  showAlerts(alerts);
}

/**
 * Keeps the shared parts of the page current. `show` is also told when the run is a new one.
 * Without an answer, the page says `silence` and tells `lost` whether one is merely late.
 */
export function watchRig(intervalMs, silence, show = () => {}, lost = () => {}) {
  let run;
  let cards = [];

  async function update(live) {
    const cameras = await decoded(live.cameras);
    const fresh = live.run !== run;
    run = live.run;
    if (fresh) {
      cards = cameras.map(({ name }) => new CameraCard(name, (face) => control("follow", { camera: name, face })));
      $("cameras").replaceChildren(...cards.map((card) => card.element));
    }
    showConnection(...(live.answering ? ["ok", "Connected"] : ["fault", "No rig"]), live.alerts);
    $("simulated").hidden = !live.simulated;
    cameras.forEach((camera, index) => {
      const choices = camera.faces.map(({ id }) => [id, `Face ${id}`]);
      cards[index].offer(choices, camera.faces.find(({ followed }) => followed)?.id);
      cards[index].show(camera);
    });
    show({ ...live, cameras }, fresh);
  }

  poll("/api/live", intervalMs, update, ({ refusal, late }) => {
    showConnection("fault", "Not connected", [refusal ?? silence]);
    lost(late);
  });
}
