// A grid of any length, of which only the rows near the window exist. A tile is a burst's ids.

import { h } from "./dom.js";
import { picture } from "./server.js";
import { view } from "./viewer.js";

const GAP = 6;
const SIDES = [90, 120, 160, 220, 320];
const settings = { zoom: 2, bursts: true };

export class Grid {
  selected = new Set();
  cursor = -1;
  step = { x: 0, y: 0 }; // from one tile to the next, once laid out
  #decided = new Map();
  #drawn = new Map();
  #anchor = 0;
  #painting = null;
  #settling;

  /** `changed` is called when the selection or the page does. `captions` are by id. */
  constructor(tiles, changed, captions = {}) {
    this.changed = changed;
    this.captions = captions;
    this.bursts = tiles;
    this.tiles = settings.bursts ? tiles : tiles.flat().map((id) => [id]);
    this.canvas = h(".canvas", {
      role: "listbox",
      ariaMultiSelectable: "true",
      ariaLabel: "Images",
    });
    this.element = h(".grid", { onscroll: () => this.#scrolled(), tabIndex: -1 }, this.canvas);
    this.element.onpointerup = this.element.onpointerleave = () => (this.#painting = null);
    new ResizeObserver(() => this.element.isConnected && this.layOut()).observe(this.element);
  }

  /** The places of the undecided tiles that are wholly in view, and have loaded. */
  get page() {
    const inView = this.#viewTest();
    const seen = (place, tile) =>
      inView(place) && (tile.querySelector("img")?.complete ?? tile.dataset.loading !== "no");
    return [...this.#drawn]
      .filter(([place, tile]) => seen(place, tile) && !this.#decided.has(place))
      .map(([place]) => place)
      .sort((a, b) => a - b);
  }

  ids = (places) => [...places].flatMap((place) => this.tiles[place]);

  /** Leave decided tiles where they are, so that nothing moves under the pointer. */
  markDecided(places, text) {
    for (const place of places) this.#decided.set(place, text);
    this.select([]);
  }

  select(places) {
    this.selected = new Set(places);
    this.#paint();
  }

  /** Whole rows fill the window, so that a page is what one sees. */
  layOut() {
    const { clientWidth: width, clientHeight: height } = this.element;
    const side = Math.min(SIDES[settings.zoom], (SIDES[settings.zoom] * width) / 500);
    this.columns = Math.max(1, Math.round(width / side));
    this.rows = Math.max(1, Math.round(height / side));
    this.step = { x: (width + GAP) / this.columns, y: Math.max((height + GAP) / this.rows, 40) };
    const rows = Math.ceil(this.tiles.length / this.columns);
    this.canvas.style.height = `${Math.max(rows * this.step.y - GAP, 0)}px`;
    this.#draw();
    this.#load();
  }

  /** Handle a key, and say whether it was one of the grid's. */
  press({ key, shiftKey }) {
    if (!this.tiles.length) return false;
    const [across, page] = [this.columns, this.columns * this.rows];
    const moves = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across };
    const here = this.cursor >= 0 ? this.cursor : ([...this.selected][0] ?? this.page[0] ?? 0);
    if (key in moves) this.#move(this.cursor < 0 ? here : here + moves[key], shiftKey);
    else if (key === "PageDown" || key === "PageUp") this.#turn(key === "PageUp" ? -page : page);
    else if (key === "Home" || key === "End") this.#move(key === "End" ? Infinity : 0, shiftKey);
    else if (key === " ") this.#toggle((this.cursor = here), shiftKey);
    else if (key === "a") this.select([...this.selected, ...this.page]);
    else if (key === "Escape" && this.selected.size) this.select([]);
    else if (key === "v") this.open(here);
    else if (["+", "=", "-"].includes(key)) this.#zoom(key === "-" ? -1 : 1);
    else if (key === "b") this.#toggleBursts();
    else return false;
    return true;
  }

  open(place) {
    view(this.tiles, place, {
      isSelected: (at) => this.selected.has(at),
      toggle: (at) => this.#toggle(at),
      moved: (at) => this.#move(at),
    });
  }

  /** A test for being in view. The window is measured once, as each look forces a layout. */
  #viewTest() {
    const { scrollTop, clientHeight } = this.element;
    const slack = this.step.y / 8;
    return (place) => {
      const top = Math.floor(place / this.columns) * this.step.y - scrollTop;
      return top > -slack && top + this.step.y - GAP < clientHeight + slack;
    };
  }

  #move(place, extend) {
    this.cursor = Math.max(0, Math.min(place, this.tiles.length - 1));
    const top = Math.floor(this.cursor / this.columns) * this.step.y;
    const least = top - (this.rows - 1) * this.step.y;
    this.element.scrollTop = Math.min(top, Math.max(this.element.scrollTop, least));
    if (extend) return this.#toggle(this.cursor, true);
    this.#anchor = this.cursor;
    this.#paint();
  }

  #turn(tiles) {
    const row = Math.round(this.element.scrollTop / this.step.y) + tiles / this.columns;
    this.element.scrollTop = row * this.step.y;
    this.cursor = -1;
  }

  #toggle(place, range) {
    const [first, last] = [Math.min(place, this.#anchor), Math.max(place, this.#anchor)];
    if (range)
      for (let at = first; at <= last; at++) this.#decided.has(at) || this.selected.add(at);
    else if (!this.selected.delete(place)) this.selected.add(place);
    if (!range) this.#anchor = place;
    this.#paint();
  }

  #zoom(by) {
    settings.zoom = Math.max(0, Math.min(settings.zoom + by, SIDES.length - 1));
    this.layOut();
  }

  #toggleBursts() {
    settings.bursts = !settings.bursts;
    const was = new Map([...this.#decided].flatMap(([p, t]) => this.tiles[p].map((id) => [id, t])));
    this.tiles = settings.bursts ? this.bursts : this.bursts.flat().map((id) => [id]);
    const marks = this.tiles.map((ids, at) => [at, was.get(ids.find((id) => was.has(id)))]);
    this.#decided = new Map(marks.filter(([, text]) => text));
    this.selected.clear();
    this.#drawn.clear();
    this.canvas.replaceChildren();
    this.cursor = -1;
    this.layOut();
  }

  #scrolled() {
    this.#draw();
    clearTimeout(this.#settling); // rows that fly past are never fetched
    this.#settling = setTimeout(() => this.#load(), 60);
  }

  #draw() {
    const row = Math.floor(this.element.scrollTop / this.step.y);
    const first = Math.max(row - 1, 0) * this.columns;
    const end = Math.min((row + 2 * this.rows + 1) * this.columns, this.tiles.length);
    for (const [place, tile] of this.#drawn) {
      if (place < first || place >= end) (tile.remove(), this.#drawn.delete(place));
    }
    for (let place = first; place < end; place++) {
      if (!this.#drawn.has(place))
        this.#drawn.set(place, this.canvas.appendChild(this.#tile(place)));
      Object.assign(this.#drawn.get(place).style, {
        left: `${(place % this.columns) * this.step.x}px`,
        top: `${Math.floor(place / this.columns) * this.step.y}px`,
        width: `${this.step.x - GAP}px`,
        height: `${this.step.y - GAP}px`,
      });
    }
    this.#paint();
  }

  #load() {
    for (const [place, tile] of this.#drawn) {
      if (tile.dataset.loading !== "no") continue;
      tile.dataset.loading = "begun";
      const image = picture(this.tiles[place][0], "small");
      for (const event of ["load", "error"]) image.addEventListener(event, () => this.changed());
      tile.prepend(image);
    }
  }

  #tile(place) {
    const frames = this.tiles[place];
    const enlarge = h("button.enlarge", {
      ariaLabel: "Enlarge",
      title: "Enlarge (V)",
      tabIndex: -1,
    });
    enlarge.onpointerdown = (event) => event.stopPropagation();
    enlarge.onclick = (event) => (event.stopPropagation(), this.open(place));
    const tile = h(
      ".tile",
      { role: "option" },
      frames.length > 1 &&
        h("span.frames", { title: "A burst. B shows every frame" }, `×${frames.length}`),
      h("span.caption", {}),
      enlarge,
    );
    Object.assign(tile.dataset, { ids: frames.join(" "), loading: "no" });
    // A mouse selects as it goes down, so that a drag takes many. A finger's drag scrolls.
    let byMouse = false;
    tile.onpointerdown = (event) => {
      if (!(byMouse = event.pointerType === "mouse") || event.button) return;
      this.cursor = -1;
      this.#toggle(place, event.shiftKey);
      this.#painting = this.selected.has(place);
    };
    tile.onclick = (event) => byMouse || this.#toggle(place, event.shiftKey);
    tile.onpointerenter = () => this.#painting === !this.selected.has(place) && this.#toggle(place);
    tile.ondblclick = (event) => event.target !== enlarge && this.open(place);
    return tile;
  }

  #paint() {
    const inView = this.#viewTest();
    for (const [place, tile] of this.#drawn) {
      tile.ariaSelected = String(this.selected.has(place));
      tile.classList.toggle("cursor", place === this.cursor);
      tile.classList.toggle("decided", this.#decided.has(place));
      tile.classList.toggle("off-page", !inView(place));
      const caption = this.#decided.get(place) ?? this.captions[this.tiles[place][0]] ?? "";
      tile.querySelector(".caption").textContent = caption;
    }
    this.changed();
  }
}
