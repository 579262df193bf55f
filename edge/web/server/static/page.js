// What every page shares: talking to the server, and putting text (never markup) on the screen.

const PATIENCE_MS = 30000;
const POLL_PATIENCE_MS = 10000;
const LATE_MS = 2000;
const RETRY_MS = 1000;
const NOTICE_MS = 6000;
const BOUNCE_MS = 800;

export const $ = (id) => document.getElementById(id);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sleep = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

/** The address of `path` with this page's token. */
export function address(path, query = {}) {
  const token = new URLSearchParams(location.search).get("token");
  return `${path}?${new URLSearchParams({ ...query, token })}`;
}

/** Such as 1:05 or 1:02:03.250. */
export function clock(seconds, decimals = 0) {
  const ticks = Math.round(Math.abs(seconds) * 10 ** decimals);
  const whole = Math.floor(ticks / 10 ** decimals);
  const padded = (number, digits = 2) => String(number).padStart(digits, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const fraction = decimals ? `.${padded(ticks % 10 ** decimals, decimals)}` : "";
  const sign = seconds < 0 && ticks ? "−" : "";
  return `${sign}${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(whole % 60)}${fraction}`;
}

export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export const link = (text, href, more) => Object.assign(element("a", "", text), { href, ...more });

/** Leaves unchanged content alone, so that it keeps the focus and a screen reader does not repeat it. */
export function fill(parent, ...children) {
  const fresh = element("div", "", ...children);
  if (fresh.innerHTML !== parent.innerHTML) parent.replaceChildren(...fresh.childNodes);
}

export function setChip(chip, tone, text) {
  chip.className = `chip ${tone}`;
  fill(chip, text);
}

export function showAlerts(alerts) {
  fill($("alerts"), ...alerts.map((text) => element("p", "fault", text)));
}

/** A button that does not apply keeps its place and the focus, so a second tap can hit nothing else. */
export function enable(button, enabled) {
  button.ariaDisabled = String(!enabled);
}

/** Presses are ignored until the last one has been answered. */
export function onPress(button, action) {
  let busy = false;
  button.onclick = async (event) => {
    if (busy || event.detail > 1 || button.ariaDisabled === "true") return;
    busy = true;
    await Promise.resolve(action()).finally(() => (busy = false));
  };
}

class Refusal extends Error {}

export async function ask(url, options) {
  const reply = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  if (!reply.ok) throw new Refusal(await reply.text());
  return reply.json();
}

/** The server's own words, or `otherwise` if it did not answer. */
export const reason = (error, otherwise) => (error instanceof Refusal ? error.message : otherwise);

let noticeTimer;
export function notify(tone, text) {
  Object.assign($("notice"), { className: tone, textContent: text, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), NOTICE_MS);
}

/** Sends a request, shows its answer, and says whether it was accepted. */
export async function act(path, body) {
  try {
    const { message, tone } = await ask(address(path), { method: "POST", body: JSON.stringify(body) });
    if (message) notify(tone ?? "ok", message);
    return true;
  } catch (error) {
    notify("fault", reason(error, "No answer came, so that may not have been done."));
    return false;
  }
}

/**
 * Asks again only once the last answer is drawn, and not while hidden. So a slow browser sees fewer
 * pictures, nothing queues on the rig, and a rig that comes back is simply found again.
 * `lost` is told as soon as an answer is `late`, and of a failure, with the server's `refusal` if any.
 */
export async function poll(path, intervalMs, show, lost) {
  for (;;) {
    const sent = performance.now();
    let pause = intervalMs;
    if (!document.hidden) {
      const late = setTimeout(() => lost({ late: true }), LATE_MS);
      const state = await ask(address(path), { signal: AbortSignal.timeout(POLL_PATIENCE_MS) }).catch((error) => {
        lost({ refusal: reason(error) });
        pause = RETRY_MS;
      });
      clearTimeout(late);
      try {
        if (state) await show(state, sent);
      } catch (error) {
        reportError(error);
      }
    }
    await sleep(sent + pause - performance.now());
  }
}

/** Whether a key press is meant for the page, and not for a field or the browser. */
export function isShortcut(event) {
  const moves = event.key.length > 1 || event.key === " "; // all that a list of choices needs
  const typing = event.target.matches(`input:not([type=range], [type=checkbox])${moves ? ", select" : ""}`);
  return !(typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey);
}

/** Single keys that press buttons. A key with several presses the one that applies, and ignores a bounce. */
export function shortcuts(keys) {
  const pressed = new Map();
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") document.activeElement.blur();
    const key = event.key.toLowerCase();
    const controls = (keys[key] ?? []).map($);
    const control = controls.find((one) => !one.hidden && one.ariaDisabled !== "true");
    if (!control || !isShortcut(event) || event.repeat) return;
    event.preventDefault();
    if (controls.length > 1 && event.timeStamp - pressed.get(key) < BOUNCE_MS) return;
    pressed.set(key, event.timeStamp);
    if (control.matches("input")) control.focus();
    else control.click();
  });
}
