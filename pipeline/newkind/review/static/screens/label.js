// Label next: the image that teaches most, beside those that could take the same label.

import { moreLike, quiet, showBar, verdictButtons } from "../actions.js";
import { count, empty, h, heading } from "../dom.js";
import { Grid } from "../grid.js";
import { train } from "../pipeline.js";
import { api, imageUrl } from "../server.js";
import { alone, decide, shell } from "../shell.js";
import { hero, view } from "../viewer.js";

const skipped = [];

export async function label(_query, { undone = [] }) {
  const { tiles, coming } = await api("label_next", { skipped, first: undone.slice(0, 1) });
  if (!tiles.length) return { content: finished() };
  const [frames, ...alike] = tiles;
  const { guesses, file } = await api("guesses", { ids: frames });
  for (const id of coming) new Image().src = imageUrl(id, "large");

  const figure = hero(frames);
  figure.lastChild.textContent = frames.length > 1 ? `${file} · a burst of ${frames.length}` : file;
  const ids = () => [...frames, ...grid.ids(grid.selected)];
  const say = async (action, name) => {
    await decide([[action, name, ids()]]);
    await shell.redraw();
  };
  let shown = 0;
  const grid = new Grid(alike, () => {
    if (!grid.element.isConnected || shown === ids().length) return;
    shown = ids().length;
    const { naming, aside } = verdictButtons(guesses, say, count(shown, "image"));
    const skip = () => alone(() => (skipped.push(frames[0]), shell.redraw()));
    showBar(
      [h("span.lead", {}, shown > 1 ? `These ${shown} are:` : "This is:"), naming],
      [quiet({ text: "Skip", key: "s", run: skip }), aside],
      [
        moreLike(frames),
        quiet({ text: "Select look-alikes", key: "a", run: () => grid.press({ key: "a" }) }),
      ],
    );
  });
  const press = grid.press.bind(grid);
  grid.press = (event) =>
    event.key === "v" && grid.cursor < 0 ? (view([frames]), true) : press(event);

  const hint =
    "A label here teaches the model most. Select any look-alikes of the same class to label them with it.";
  const content = [heading("What is this?", hint), h(".pair", {}, figure, grid.element)];
  return { content, grid, fromTop: true };
}

function finished() {
  if (!skipped.length) {
    const action = { text: "Train the model", key: "Enter", kind: "primary", run: train };
    return empty("Every image is decided", "Add more photos with newkind add-session.", action);
  }
  const again = () => ((skipped.length = 0), shell.redraw());
  return empty("Only skipped images are left", "", {
    text: "Show them again",
    key: "Enter",
    run: again,
  });
}
