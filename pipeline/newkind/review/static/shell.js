// What every screen shares: the address, the project's counts, saving, undo and messages.

import { $, button, count, fill, h } from "./dom.js";
import { api, Offline, Refusal } from "./server.js";

export const shell = {
  overview: null,
  redraw: async () => {}, // set by app.js: show the address again
  recount: async () => {}, // set by app.js: only the counts
  typedAhead: "", // letters that came while busy, for the field that is about to open
  grid: null, // the one that the arrow keys move in
};

export const href = (screen, query = {}) => `#${screen}?${new URLSearchParams(query)}`;
export const go = (screen, query) => void (location.hash = href(screen, query));
export const setBar = (...parts) => fill($("#bar"), ...parts);

const otherTabs = new BroadcastChannel(location.pathname);
otherTabs.onmessage = () => shell.redraw();

let hiding;
export function toast(text, { fault = false, undoable = false } = {}) {
  const undoing = undoable && button({ text: "Undo", run: undo });
  fill($("#toast"), h(fault ? ".message.fault" : ".message", {}, h("span", {}, text), undoing));
  clearTimeout(hiding);
  hiding = setTimeout(() => fill($("#toast")), fault ? 12000 : 3500);
}

addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Offline || event.reason instanceof Refusal) event.preventDefault();
  if (!(event.reason instanceof Offline)) toast(event.reason.message, { fault: true });
});

/** Run a step unless one is under way: a key pressed early must not judge what is not yet seen. */
export async function alone(step) {
  if (document.body.ariaBusy) return;
  document.body.ariaBusy = "true";
  try {
    await step();
  } finally {
    document.body.ariaBusy = null;
  }
}

/** Call an endpoint that changes the project. It answers once the change is on disk. */
export async function change(name, args) {
  const answer = await api(name, args);
  otherTabs.postMessage("changed");
  return answer;
}

export const outcome = (action, name) =>
  ({ label: name, not: `not ${name}`, ignore: "ignored", dismiss: "dismissed" })[action];

function summary(verdicts) {
  const part = ([action, name, ids]) => `${count(ids.length, "image")}: ${outcome(action, name)}`;
  return verdicts.slice(0, 2).map(part).join(" · ") + (verdicts.length > 2 ? " …" : "");
}

/** Record [action, class, ids] verdicts as one step. */
export async function decide(verdicts, source = "person") {
  verdicts = verdicts.filter(([, , ids]) => ids.length);
  await change("decide", { verdicts, source });
  toast(`Saved. ${summary(verdicts)}`, { undoable: true });
}

export const undo = () =>
  alone(async () => {
    const { undone } = await change("undo");
    toast(undone.length ? `Undone. ${summary(undone)}` : "Nothing is left to undo.");
    await shell.redraw({ undone: undone[0]?.[2] });
  });
