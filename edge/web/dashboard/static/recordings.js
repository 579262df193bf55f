import { $, address, element, fill, link, poll, showAlerts } from "../page.js";

const REFRESH_MS = 2000;

const size = (bytes) => (bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`);
const date = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

function item({ name, parts, bytes, ended, open }) {
  if (open) return element("li", "", element("strong", "", name), element("span", "chip fault", "Recording now"));
  const action = (text, path, file, more) =>
    link(text, address(path, { name: file }), { className: "button", ariaLabel: `${text}: ${name}`, ...more });
  const downloads = parts.map((part, index) =>
    action(parts.length > 1 ? `Download part ${index + 1}` : "Download", "/download/recording", part),
  );
  return element(
    "li",
    "",
    element("strong", "", name, element("small", "", `${date(ended)}, ${size(bytes)}`)),
    action("Review", "/review", name, { className: "button primary" }),
    ...downloads,
    action("Results only", "/download/results", name),
  );
}

function show({ folder, recordings }) {
  showAlerts([]);
  fill($("folder"), `In ${folder} on the rig`);
  fill($("recordings"), ...(recordings.length ? recordings.map(item) : [element("li", "", "There are no recordings yet.")]));
}

$("open-dashboard").href = address("/dashboard");
poll("/api/recordings", REFRESH_MS, show, ({ refusal }) => showAlerts([refusal ?? "No connection to the rig. Trying again…"]));
