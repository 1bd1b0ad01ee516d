// The bar of what can be said about some images, and a grid that is judged through it.

import { button, count, h } from "./dom.js";
import { Grid } from "./grid.js";
import { pickClass } from "./picker.js";
import { api } from "./server.js";
import { alone, decide, go, outcome, setBar, shell } from "./shell.js";

/**
 * The buttons that give a verdict: numbered guesses, any class, and setting aside.
 * `say(action, name)` records it. Without `say` they are shown, but do nothing.
 */
export function verdictButtons(guesses, say, subject) {
  const act = (action, name = "") => say && (() => alone(() => say(action, name)));
  const pick = async () => {
    const name = await pickClass(
      `Label ${subject}`,
      guesses.map((guess) => guess.name),
    );
    if (name) await act("label", name)();
  };
  const chips = guesses.map(({ name, new: isNew }, place) => ({
    text: name,
    key: String(place + 1),
    kind: isNew ? "guess.new" : "guess",
    note: isNew && "new",
    title: isNew ? `“${name}” has no label yet` : name,
    run: act("label", name),
  }));
  const any = {
    text: shell.overview.classes.length || chips.length ? "Other class…" : "Name a class…",
    key: "l",
    run: say && pick,
  };
  const aside = [
    { text: "Ignore", key: "i", title: "Of no use, such as blurred", run: act("ignore") },
    {
      text: "Dismiss",
      key: "d",
      title: "A kind that you do not want as a class",
      run: act("dismiss"),
    },
  ];
  return { naming: [...chips, any].map(button), aside: aside.map(quiet) };
}

export const quiet = (action) => button({ ...action, kind: "quiet" });

export const showBar = (top, left, right = []) =>
  setBar(h(".row.naming", {}, top), h(".row", {}, left, h(".spacer", {}), right));

export const moreLike = (ids) =>
  quiet({
    text: "More like this",
    key: "m",
    run: ids.length && (() => go("search", { like: ids.slice(0, 20).join(",") })),
  });

/**
 * A grid whose selection is judged through the bar.
 *
 * `paged`: with nothing selected, a verdict is on the page in view, and Enter takes all of the page
 * but the selection, as the class `name` or else under a name that is asked for.
 * `pageDone(action)` follows a verdict on the page.
 */
export function judgedGrid(
  tiles,
  { name = "", paged = false, captions, pageDone = () => shell.redraw() },
) {
  let [guesses, asked, shown] = [[], "", ""];
  const grid = new Grid(tiles, update, captions);
  const target = () => (grid.selected.size ? [...grid.selected] : paged ? grid.page : []);

  async function say(action, label) {
    const [places, whole] = [target(), !grid.selected.size];
    await decide([[action, label, grid.ids(places)]], whole ? "cluster" : "person");
    if (whole) return pageDone(action);
    grid.markDecided(places, outcome(action, label));
    await (paged && !grid.page.length ? pageDone(action) : shell.recount());
  }

  async function takePage() {
    const [others, struck] = [rest(), grid.ids(grid.selected)];
    const offered = name || (await api("guesses", { ids: others })).guesses;
    const fresh = name || offered.filter((guess) => guess.new).map((guess) => guess.name);
    const label =
      name ||
      (await pickClass(`Name ${count(others.length, "image")}`, fresh, { preferNew: true }));
    if (!label) return;
    await decide(
      [
        ["label", label, others],
        ["not", label, struck],
      ],
      "cluster",
    );
    await pageDone("label");
  }

  const rest = () => grid.ids(grid.page.filter((place) => !grid.selected.has(place)));

  function update() {
    if (!grid.element.isConnected) return;
    const ids = grid.ids(target());
    const about = grid.selected.size || !name ? ids.slice(0, 100) : [];
    if (about.join() !== asked) {
      [guesses, asked] = [[], about.join()];
      clearTimeout(grid.asking);
      if (about.length) grid.asking = setTimeout(ask, grid.selected.size ? 0 : 50, about);
    }
    const state = JSON.stringify([guesses, ids.length, grid.selected.size, rest().length, ids[0]]);
    if (state !== shown) ((shown = state), draw(ids));
  }

  async function ask(ids) {
    const answer = await api("guesses", { ids });
    if (ids.join() !== asked) return;
    const isOther = (guess) => guess.name !== name || !paged;
    const newFirst = (a, b) => b.new - a.new;
    guesses = answer.guesses.filter(isOther).sort(paged && !name ? newFirst : () => 0);
    update();
  }

  function draw(ids) {
    const [some, others] = [grid.selected.size > 0, rest().length];
    const subject = some ? `${count(ids.length, "selected image")}` : count(ids.length, "image");
    const { naming, aside } = verdictButtons(guesses, ids.length ? say : null, subject);
    const which = some ? `the other ${others}` : others === 1 ? "this one" : `these ${others}`;
    const primary = {
      text: name ? `Yes, ${which} ${others === 1 ? "is" : "are"} ${name}` : `Name ${which}…`,
      key: "Enter",
      kind: "primary",
      run: others && (() => alone(takePage)),
    };
    const no = {
      text: `Not ${name}`,
      key: "x",
      run: ids.length && (() => alone(() => say("not", name))),
    };
    const lead = some
      ? `${ids.length} selected:`
      : paged
        ? "This page:"
        : "Select images to label them.";
    showBar(
      [h("span.lead", {}, lead), ids.length > 0 && naming],
      [paged && button(primary), name && button(no)],
      [
        aside,
        moreLike(ids),
        quiet({ text: "Select page", key: "a", run: () => grid.press({ key: "a" }) }),
      ],
    );
  }

  grid.element.classList.toggle("paged", paged);
  return grid;
}
