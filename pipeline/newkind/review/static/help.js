// The list of keys.

import { button, dialog, h, kbd } from "./dom.js";

const KEYS = {
  Decide: [
    [["1", "…", "8"], "label with that guess"],
    [["l"], "choose or name any class"],
    [["Enter"], "confirm the page, but for the selection"],
    [["x"], "not this class"],
    [["i"], "ignore: of no use"],
    [["d"], "dismiss: a kind that you do not want"],
    [["s"], "skip"],
    [["z"], "undo"],
  ],
  Select: [
    [["←", "→", "↑", "↓"], "move; with Shift, select on the way"],
    [[" "], "select; or click, drag, Shift-click"],
    [["a"], "select the page"],
    [["Escape"], "select nothing"],
  ],
  Look: [
    [["v"], "full size; or double-click"],
    [["b"], "bursts as one, or every frame"],
    [["+", "-"], "larger or smaller tiles"],
    [["m"], "more like this"],
  ],
  Go: [
    [["q"], "Label next"],
    [["n"], "New classes"],
    [["c"], "Classes"],
    [["/"], "Search"],
    [["k"], "Spot check"],
    [["[", "]"], "the class before or after"],
    [["t"], "train the model"],
  ],
};

export function help() {
  const section = ([title, keys]) =>
    h(
      "section",
      {},
      h("h3", {}, title),
      keys.map(([caps, text]) => h("p", {}, h("span", {}, caps.map(kbd)), text)),
    );
  const box = dialog(
    "dialog.box.help",
    h("h2", {}, "Keys"),
    h(".columns", {}, Object.entries(KEYS).map(section)),
    h(".buttons", {}, button({ text: "Close", run: () => box.done() })),
  );
}
