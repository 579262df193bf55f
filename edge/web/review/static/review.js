import { $, fill } from "../page.js";
import { Player } from "./player.js";

new Player($("player"), new URLSearchParams(location.search).get("name") ?? "", {
  describe({ name, simulated, origin, reading }) {
    document.title = `${name} – edge review`;
    fill($("name"), name);
    fill($("origin"), reading ? `${origin} (still reading…)` : origin);
    $("simulated").hidden = !simulated;
  },
});
