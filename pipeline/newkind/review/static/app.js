// The frame: which screen the address names, the side bar, and the keys.

import { $, button, count, empty, fill, h, kbd, number } from "./dom.js";
import { help } from "./help.js";
import { train, watch } from "./pipeline.js";
import { aClass, aside, classes, suspects } from "./screens/classes.js";
import { cluster, clusters } from "./screens/clusters.js";
import { label } from "./screens/label.js";
import { search } from "./screens/search.js";
import { spot } from "./screens/spot.js";
import { api, Offline } from "./server.js";
import { go, href, setBar, shell, undo } from "./shell.js";

// A screen takes the address's query, and gives {content, grid, shown}. `shown` runs once it is.
const SCREENS = { label, clusters, cluster, classes, class: aClass, aside, suspects, search, spot };

function address() {
  const [screen, query] = location.hash.slice(1).split("?");
  return [screen, Object.fromEntries(new URLSearchParams(query))];
}

function start() {
  const { unread, images } = shell.overview;
  if (!unread.length) {
    const again = { text: "I have done that", key: "Enter", run: () => shell.redraw() };
    const text = "Run: newkind add-session NAME FOLDER_OF_PHOTOS";
    return { content: empty("This project has no photos yet", text, again) };
  }
  const title = images ? "New photos are waiting" : "First, your photos are read";
  const text = "Each is embedded once. Then they are grouped for you to name.";
  const read = { text: "Read my photos", key: "Enter", kind: "primary", run: train };
  return { content: empty(title, text, read) };
}

let [drawing, drawn] = [0, ""];
shell.redraw = async (why = {}) => {
  const turn = ++drawing;
  let screen;
  try {
    shell.overview = await api("overview");
    if (!Object.hasOwn(SCREENS, address()[0]))
      history.replaceState(null, "", href(shell.overview.start));
    const [name, query] = address();
    screen = await ((shell.overview.images && SCREENS[name]) || start)(query, why);
  } catch (error) {
    if (error instanceof Offline) return;
    const home = { text: "Start again", key: "Enter", run: () => (go(""), shell.redraw()) };
    screen = { content: empty("That cannot be shown", error.message, home) };
  }
  if (turn !== drawing) return;
  const scrolled = location.hash === drawn ? (shell.grid?.element.scrollTop ?? 0) : 0;
  [shell.grid, drawn] = [screen.grid, location.hash];
  setBar();
  fill($("#screen"), screen.content);
  $("#screen").dataset.address = drawn;
  screen.shown?.();
  screen.grid?.layOut?.();
  if (screen.grid && !screen.fromTop) screen.grid.element.scrollTop = scrolled;
  if (shell.overview) drawSide();
  if (shell.overview?.running) watch();
};

shell.recount = async () => {
  shell.overview = await api("overview");
  drawSide();
};

function drawSide() {
  const [overview, [screen, query]] = [shell.overview, address()];
  const link = (text, to, { key, tally, on = [to], name } = {}) => {
    const current = on.includes(screen) && (!name || name === query.name);
    const element = h(
      "a",
      { href: href(to, name ? { name } : {}), ariaCurrent: current ? "page" : null, title: text },
      key && kbd(key),
      h("span", {}, text),
      tally && h("small", {}, number(tally)),
    );
    if (key) element.dataset.key = key;
    return element;
  };
  const meter = h("progress", {
    max: overview.images || 1,
    value: overview.images - overview.unlabelled,
  });
  const waiting = overview.unread.length && `${count(overview.unread.length, "session")} to read`;
  const scrolled = $("#side .classes")?.scrollTop;
  fill(
    $("#side"),
    h(".brand", {}, h("strong", {}, overview.project)),
    h(
      ".places",
      {},
      link("Label next", "label", { key: "q" }),
      link("New classes", "clusters", {
        key: "n",
        tally: overview.clusters,
        on: ["clusters", "cluster"],
      }),
      link("Search", "search", { key: "/" }),
      link("Spot check", "spot", { key: "k" }),
      link("Classes", "classes", { key: "c", tally: overview.classes.length }),
    ),
    h(
      ".classes",
      {},
      overview.suspects && link("Labels to check", "suspects", { tally: overview.suspects }),
      overview.classes.map(({ name, labelled }) => link(name, "class", { name, tally: labelled })),
      overview.set_aside && link("Set aside", "aside", { tally: overview.set_aside }),
    ),
    h(
      ".progress",
      {},
      meter,
      waiting || `${number(overview.labelled)} of ${number(overview.images)} labelled`,
    ),
    h(
      ".commands",
      {},
      button({
        text: "Train",
        key: "t",
        kind: overview.unlearnt && "due",
        title: "Run dvc repro",
        run: train,
      }),
      button({ text: "Undo", key: "z", kind: "quiet", run: undo }),
      button({ text: "Keys", key: "?", kind: "quiet", run: help }),
    ),
  );
  $("#side .classes").scrollTop = scrolled;
  $("#side .classes [aria-current]")?.scrollIntoView({ block: "nearest" });
  document.title = `${overview.project} · newkind review`;
}

addEventListener("keydown", (event) => {
  // The digits' place on the keyboard counts, since some layouts need Shift to type them.
  const digit = /^Digit(\d)$/.exec(event.code)?.[1];
  const key = event.key.length > 1 ? event.key : event.key.toLowerCase();
  if ($("dialog[open]") || event.altKey || event.target.matches("input[type=search]")) return;
  if ((event.ctrlKey || event.metaKey) && key !== "z" && key !== "a") return;
  if ((key === "Enter" || key === " ") && event.target.matches("a, button, input")) return;
  // A key that comes early is not meant for the screen that is on its way out.
  if (document.body.ariaBusy || location.hash !== drawn) {
    if (event.key.length === 1) shell.typedAhead += event.key;
    return event.preventDefault();
  }
  shell.typedAhead = "";
  const shown = [...document.querySelectorAll("[data-key]")];
  const control = [key, digit]
    .map((k) => shown.find(({ dataset }) => dataset.key === k))
    .find(Boolean);
  if (!shell.grid?.press({ key, shiftKey: event.shiftKey })) {
    if (!control) return;
    if (!event.repeat) control.click(); // a key held down must not judge page after page
  }
  event.preventDefault();
});

// A click leaves the focus alone, so that Enter stays the screen's own key.
addEventListener("mousedown", (event) => {
  shell.typedAhead = "";
  if (!event.target.closest("a, button, label, .tile")) return;
  event.preventDefault();
  if (!$("dialog[open]")) document.activeElement.blur();
});
addEventListener("hashchange", () => shell.redraw());
shell.redraw();
