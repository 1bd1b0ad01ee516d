// The classes as cards, one class's images, and the lists of images set aside or in doubt.

import { judgedGrid } from "../actions.js";
import { button, confirmed, count, empty, h, heading, number } from "../dom.js";
import { pickClass } from "../picker.js";
import { api, picture } from "../server.js";
import { change, go, href, shell, toast } from "../shell.js";

export function classes() {
  const { classes: all, set_aside, suspects } = shell.overview;
  const next = { text: "Label next", key: "Enter", kind: "primary", run: () => go("label") };
  if (!all.length && !set_aside)
    return { content: empty("No class yet", "The first label makes one.", next) };
  const card = ({ name, labelled, predicted, cover }) =>
    h(
      ".card",
      {},
      h(
        "a",
        { href: href("class", { name }) },
        h(".cover", {}, cover && picture(cover, "small", { loading: "lazy" })),
        h(".legend", {}, h("strong", {}, name)),
        h(
          ".legend",
          {},
          h("small", {}, `${number(labelled)} labelled · ${number(predicted)} predicted`),
        ),
      ),
    );
  const header = heading(
    "Classes",
    "Open one to confirm its predictions a page at a time, or to correct it.",
    suspects && button({ text: `Check ${count(suspects, "label")}`, run: () => go("suspects") }),
    set_aside && button({ text: `${number(set_aside)} set aside`, run: () => go("aside") }),
    all.length &&
      button({ text: "First class", key: "]", run: () => go("class", { name: all[0].name }) }),
  );
  return { content: [header, h(".cards.small", {}, all.map(card))] };
}

export async function aClass({ name = "", show, order = "doubtful" }) {
  const all = shell.overview.classes;
  const at = all.findIndex((entry) => entry.name === name);
  const labelled = show ? show === "labelled" : !all[at]?.predicted;
  const { tiles } = await api("a_class", { name, labelled, surest_first: order === "surest" });
  const to = (query) => () =>
    go("class", { name, show: labelled ? "labelled" : "predicted", order, ...query });
  const tab = (text, tally, mine) =>
    button({
      text,
      note: number(tally),
      kind: mine === labelled && "current",
      key: mine !== labelled && "p",
      run: to({ show: text.toLowerCase() }),
    });
  const neighbour = (text, key, by) => {
    const run = () => go("class", { name: all.at((at + by) % all.length).name, order });
    return button({ text, key, kind: "quiet.key-only", run });
  };
  const header = heading(
    name,
    labelled
      ? "Select wrong labels to correct them."
      : "Select any that do not belong, then confirm the page.",
    h(
      ".tabs",
      {},
      tab("Predicted", all[at].predicted, false),
      tab("Labelled", all[at].labelled, true),
    ),
    button({
      text: order === "surest" ? "Surest first" : "Doubtful first",
      key: "o",
      run: to({ order: order === "surest" ? "doubtful" : "surest" }),
    }),
    all[at].labelled && button({ text: "Find more", key: "f", run: () => go("search", { name }) }),
    button({ text: "Rename or merge", key: "r", kind: "quiet", run: () => rename(name) }),
    button({ text: "Remove", key: "Delete", kind: "quiet", run: () => remove(all[at]) }),
    neighbour("Previous class", "[", -1),
    neighbour("Next class", "]", 1),
  );
  if (!tiles.length) {
    const title = labelled ? `No image is labelled ${name}` : `No other image looks like ${name}`;
    return { content: [header, empty(title, "")] };
  }
  const grid = judgedGrid(tiles, { name, paged: !labelled });
  return { content: [header, grid.element], grid };
}

async function rename(old) {
  const name = await pickClass(`Rename ${old}, or merge it into…`, [], {
    preferNew: true,
    value: old,
  });
  if (!name || name === old) return;
  const merging = shell.overview.classes.some((entry) => entry.name === name);
  const text = `Every label ${old} becomes ${name}. Undo cannot part them again.`;
  if (merging && !(await confirmed(`Merge ${old} into ${name}?`, text, "Merge"))) return;
  toast((await change("rename_class", { old, new: name })).done);
  go("class", { name });
}

async function remove({ name, labelled }) {
  const text = `Its ${count(labelled, "labelled image")} will be set aside. No photo is deleted, but Undo cannot bring the class back.`;
  if (!(await confirmed(`Remove the class ${name}?`, text, "Remove"))) return;
  toast((await change("remove_class", { name })).done);
  go("classes");
}

async function plainList(endpoint, title, hint) {
  const { tiles, captions } = await api(endpoint);
  if (!tiles.length) return { content: [heading(title, hint), empty("There are none", "")] };
  const grid = judgedGrid(tiles, { captions });
  return { content: [heading(title, hint), grid.element], grid };
}

export const aside = () =>
  plainList("set_aside", "Set aside", "Ignored and dismissed images. A label brings one back.");

export const suspects = () =>
  plainList(
    "suspects",
    "Labels to check",
    "The last training found another class likelier. Correct those that are wrong.",
  );
