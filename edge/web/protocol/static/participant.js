import { $, shortcuts } from "../page.js";
import { playSession } from "./stage.js";

playSession($("stage"), "/api/prompt");
$("full-screen").onclick = () => document.documentElement.requestFullscreen();
shortcuts({ f: ["full-screen"] });
