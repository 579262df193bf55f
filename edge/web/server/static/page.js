// What every page shares: talking to the rig, and putting text (never markup) on the screen.

const PATIENCE_MS = 10000;
const RETRY_MS = 1000;
const NOTICE_MS = 6000;

export const $ = (id) => document.getElementById(id);
export const withToken = (path) => path + location.search;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Leaves unchanged content alone, so that a screen reader does not repeat it. */
export function fill(parent, ...children) {
  const fresh = element("div", "", ...children);
  if (fresh.innerHTML !== parent.innerHTML) parent.replaceChildren(...fresh.childNodes);
}

export function setChip(chip, tone, text) {
  chip.className = `chip ${tone}`;
  fill(chip, text);
}

/** A double click is one press: by its second half, Start may have turned into Stop. */
export function onPress(button, action) {
  button.onclick = (event) => event.detail < 2 && action();
}

class Refusal extends Error {}

async function ask(path, options) {
  const reply = await fetch(withToken(path), { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!reply.ok) throw new Refusal(await reply.text());
  return reply.json();
}

const reason = (error) => (error instanceof Refusal ? error.message : "No connection to the rig.");

let noticeTimer;
function notify(tone, text) {
  Object.assign($("notice"), { className: tone, textContent: text, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), NOTICE_MS);
}

/** Sends a request, shows its answer, and says whether it was accepted. */
export async function act(path, body) {
  try {
    const { message } = await ask(path, { method: "POST", body: JSON.stringify(body) });
    if (message) notify("ok", message);
    return true;
  } catch (error) {
    notify("fault", reason(error));
    return false;
  }
}

/**
 * Asks again only once the last answer is drawn, and not while hidden. So a slow browser sees fewer
 * pictures, nothing queues on the rig, and a rig that comes back is simply found again.
 */
export async function poll(path, intervalMs, show, lost) {
  for (;;) {
    const sent = performance.now();
    let pause = intervalMs;
    if (!document.hidden) {
      const state = await ask(path).catch((error) => {
        lost(`${reason(error)} Trying again…`);
        pause = RETRY_MS;
      });
      try {
        if (state) await show(state, sent);
      } catch (error) {
        reportError(error);
      }
    }
    await new Promise((resume) => setTimeout(resume, sent + pause - performance.now()));
  }
}

/** Single keys that press buttons, except while typing. */
export function shortcuts(keys) {
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") document.activeElement.blur();
    const control = $(keys[event.key.toLowerCase()]);
    const typing = event.target.matches("input, select");
    if (!control || control.hidden || typing || event.repeat) return;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (control.matches("input")) control.focus();
    else control.click();
  });
}
