// Search: by words, by example images, or by a class's labels.

import { judgedGrid } from "../actions.js";
import { button, empty, h, heading } from "../dom.js";
import { api, picture } from "../server.js";
import { go, shell } from "../shell.js";

export async function search(query) {
  const { text = "", name = "", among = "unlabelled" } = query;
  const [like, everything] = [query.like?.split(",") ?? [], among === "all"];
  const { words } = shell.overview;
  const input = h("input", {
    type: "search",
    value: text,
    maxLength: 200,
    disabled: !words,
    ariaLabel: "Words to search for",
    placeholder: words
      ? "Describe what to find, such as “a fox at night”"
      : "No view of this project reads words",
    onkeydown: (event) => {
      if (event.key === "Escape") (event.preventDefault(), input.blur());
    },
  });
  const onsubmit = (event) => {
    event.preventDefault();
    input.blur();
    if (input.value.trim() && input.value !== text) form.classList.add("waiting");
    go("search", { text: input.value, among });
  };
  const form = h("form.search", { onsubmit }, input);
  const scope = button({
    text: everything ? "Among all images" : "Among unlabelled",
    key: "o",
    run: () => go("search", { ...query, among: everything ? "unlabelled" : "all" }),
  });
  const examples = h(
    ".examples",
    {},
    like.slice(0, 4).map((id) => picture(id, "small")),
  );
  const title = name ? `More like ${name}` : like.length ? "More like this" : "Search";
  const hint = text.trim() || name || like.length ? "The nearest come first." : "";
  const header = heading(title, hint, like.length && examples, form, scope);
  // The key that leads here also returns to the words.
  const refocus =
    (grid) =>
    ({ key, shiftKey }) =>
      key === "/" ? (input.select(), true) : (grid?.({ key, shiftKey }) ?? false);

  if (!(text.trim() || name || like.length)) {
    const other = "Or select images on any screen, and press M for more like them.";
    const content = [
      header,
      empty(words ? "Find images by words" : "Find images by an example", other),
    ];
    const shown = () => (input.focus(), (input.value = shell.typedAhead));
    return { content, grid: { element: form, press: refocus() }, shown };
  }
  const { tiles, captions } = await api("search", { text, like, name, everything });
  if (!tiles.length) return { content: [header, empty("No image is left to find", "")] };
  const grid = judgedGrid(tiles, { name, paged: Boolean(name) && !everything, captions });
  grid.press = refocus(grid.press.bind(grid));
  return { content: [header, grid.element], grid };
}
