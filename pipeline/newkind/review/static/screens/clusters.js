// New classes: the clusters as cards, and one cluster to name, split or dismiss.

import { judgedGrid } from "../actions.js";
import { button, count, empty, h, heading } from "../dom.js";
import { train } from "../pipeline.js";
import { api, picture } from "../server.js";
import { alone, go, href, setBar, shell } from "../shell.js";

const LOOSE = "loose";

function titleOf({ key, label, names }) {
  if (key === LOOSE) return "Unknowns in no cluster";
  if (label) return `More of ${label}?`;
  const numbers = [...key.matchAll(/\d+/g)].map(([digits]) => Number(digits) + 1);
  return `Cluster ${numbers.join(" + ")}${names[0] ? `: ${names[0]}?` : ""}`;
}

export async function clusters() {
  const { clusters: found, loose, names_coming } = await api("clusters");
  const entries = [...found, ...(loose.size ? [{ ...loose, key: LOOSE }] : [])];
  if (!entries.length) {
    const text = "Training looks for new classes among the images that are still unlabelled.";
    const next = { text: "Label next", key: "Enter", kind: "primary", run: () => go("label") };
    return { content: empty("No cluster is waiting", text, next, { text: "Train", run: train }) };
  }
  let cursor = 0;
  const ticked = new Set();
  const tick = (at) => (entries[at].key === LOOSE || ticked.delete(at) || ticked.add(at), draw());
  const cards = entries.map((entry, at) =>
    h(
      entry.label ? ".card.more" : ".card",
      {},
      h(
        "a",
        { href: href("cluster", { key: entry.key }) },
        h(
          ".mosaic",
          {},
          entry.tiles.map(([id]) => picture(id, "small", { loading: "lazy" })),
        ),
        h(
          ".legend",
          {},
          h("strong", {}, titleOf(entry)),
          h("small", {}, count(entry.size, "image")),
        ),
      ),
      entry.key !== LOOSE &&
        h(
          "label",
          { title: "Tick clusters to merge them" },
          h("input", { type: "checkbox", ariaLabel: "Merge", onchange: () => tick(at) }),
        ),
    ),
  );

  function draw() {
    cards.forEach((card, at) => {
      card.classList.toggle("cursor", at === cursor);
      if (card.querySelector("input")) card.querySelector("input").checked = ticked.has(at);
    });
    const key = (ticked.size ? [...ticked] : [cursor]).map((at) => entries[at].key).join("-");
    const text = ticked.size > 1 ? `Merge ${ticked.size} clusters` : "Open";
    const open = button({ text, key: "Enter", kind: "primary", run: () => go("cluster", { key }) });
    setBar(
      h(".row", {}, open, h("span.lead", {}, "Tick clusters of one kind to name them together.")),
    );
  }

  const element = h(".cards", {}, cards);
  function press({ key }) {
    const across = cards.filter((card) => card.offsetTop === cards[0].offsetTop).length;
    const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[key];
    if (key === " ") tick(cursor);
    else if (by && cards[cursor + by])
      (cards[(cursor += by)].scrollIntoView({ block: "nearest" }), draw());
    return key === " " || Boolean(by);
  }

  // CLIP takes some seconds to load, and its names are filled in as they come.
  async function fetchNames() {
    if (!element.isConnected) return;
    const later = await api("clusters");
    for (const entry of later.clusters) {
      const card = cards[entries.findIndex(({ key }) => key === entry.key)];
      card?.querySelector("strong").replaceChildren(titleOf(entry));
    }
    if (later.names_coming) setTimeout(fetchNames, 2000);
  }
  if (names_coming) setTimeout(fetchNames, 2000);

  const hint = "Groups of unlabelled images that look alike, and like none of your classes.";
  return {
    content: [heading("New classes", hint), element],
    grid: { element, press },
    shown: draw,
  };
}

export async function cluster({ key = "" }) {
  const found = await api("cluster", { key });
  const isHalf = /\d[ab]+$/.test(key) && !key.includes("-");
  const [first, second] = ["a", "b"].map((half) => key.slice(0, -1) + half);

  /** The other half of a split, or else the next cluster in the list. */
  async function onward() {
    const waiting = (await api("clusters")).clusters;
    const own = (other) => key.split("-").some((part) => part.replace(/[ab]+$/, "") === other.key);
    const after = [...waiting.slice(waiting.findIndex(own) + 1), ...waiting].filter((c) => !own(c));
    const next = after.find(({ label }) => !label) ?? after[0];
    if (isHalf && key === first) go("cluster", { key: second });
    else if (next) go("cluster", { key: next.key });
    else go("clusters");
  }

  const skip = { text: "Next cluster", key: "s", run: () => alone(onward) };
  if (!found.tiles.length) {
    return {
      content: empty("Nothing is left here", "", { ...skip, key: "Enter", kind: "primary" }),
    };
  }
  const grid = judgedGrid(found.tiles, {
    name: found.label,
    paged: key !== LOOSE,
    // One page names a class. The rest of the cluster then waits as "more of" it.
    pageDone: async () => {
      const stay = found.label && (await api("cluster", { key })).size;
      await (stay ? shell.redraw() : onward());
    },
  });
  const tab = (text, half) =>
    h(
      "a",
      { href: href("cluster", { key: half }), ariaCurrent: half === key ? "page" : null },
      text,
    );
  const canSplit = key !== LOOSE && !key.includes("-") && found.tiles.length > 1;
  const hint =
    key === LOOSE
      ? "The strangest come first. Select some to label them, or to find more like them."
      : "Select any that do not belong. Only the images in view are decided.";
  const header = heading(
    titleOf(found),
    `${count(found.size, "image")}. ${hint}`,
    isHalf && h(".tabs", {}, tab("First half", first), tab("Second half", second)),
    canSplit &&
      button({ text: "Split in two", key: "h", run: () => go("cluster", { key: `${key}a` }) }),
    key !== LOOSE && button(skip),
  );
  return { content: [header, grid.element], grid };
}
