// One image at full size, with the other frames of its burst.

import { button, dialog, fill, h } from "./dom.js";
import { api, picture } from "./server.js";

/** Show `tiles[place]`. With a `grid`'s callbacks, tiles can be selected from here. */
export function view(tiles, place = 0, grid = null, frame = 0) {
  const [stage, name, tools] = [h(".stage", {}), h(".name", {}), h(".tools", {})];
  const box = dialog("dialog.viewer", h("header", {}, name, tools), stage, h(".strip", {}));

  function step(by) {
    const frames = tiles[place].length;
    if (frame + by >= 0 && frame + by < frames) frame += by;
    else if (tiles[place + by]) ((place += by), (frame = 0), grid?.moved(place));
    show();
  }

  function showTools() {
    const selected = grid?.isSelected(place);
    const toggle = () => (grid.toggle(place), showTools());
    const text = selected ? "Selected" : "Select";
    fill(
      tools,
      grid && button({ text, key: " ", kind: selected && "primary", run: toggle }),
      button({ text: "Close", key: "Escape", run: () => box.done() }),
    );
    box.element.focus();
  }

  async function show() {
    const id = tiles[place][frame];
    stage.classList.remove("zoomed");
    fill(stage, picture(id, "full", { onclick: zoom }));
    const strip = tiles[place].slice(0, 40).map((other, at) => {
      const onclick = () => ((frame = at), show());
      return picture(other, "small", { onclick, className: at === frame ? "current" : "" });
    });
    fill(box.element.lastChild, strip.length > 1 && strip);
    showTools();
    const { file, label } = await api("guesses", { ids: [id] });
    if (id === tiles[place][frame]) fill(name, label && h("strong", {}, label), file);
  }

  function zoom({ offsetX, offsetY, target }) {
    const [x, y] = [offsetX / target.clientWidth, offsetY / target.clientHeight];
    target.style.width = stage.classList.toggle("zoomed")
      ? `${Math.max(target.naturalWidth, 1.5 * stage.clientWidth)}px`
      : "";
    stage.scrollLeft = x * stage.scrollWidth - stage.clientWidth / 2;
    stage.scrollTop = y * stage.scrollHeight - stage.clientHeight / 2;
  }

  box.element.tabIndex = -1;
  box.element.onkeydown = (event) => {
    if (event.key === "ArrowLeft" || event.key === "ArrowRight")
      step(event.key === "ArrowLeft" ? -1 : 1);
    else if (event.key === " " && grid) (grid.toggle(place), showTools());
    else if (event.key.toLowerCase() === "v") box.done();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  show();
}

/** A large image that opens the viewer, above the other frames of its burst. */
export function hero(frames) {
  const shown = (id, size, frame) =>
    picture(id, size, { onclick: () => view([frames], 0, null, frame) });
  const element = h(
    "figure.hero",
    {},
    h(".stage", {}, shown(frames[0], "large", 0)),
    frames.length > 1 &&
      h(
        ".strip",
        {},
        frames.slice(0, 40).map((id, at) => shown(id, "small", at)),
      ),
    h("figcaption", {}),
  );
  element.dataset.ids = frames.join(" ");
  return element;
}
