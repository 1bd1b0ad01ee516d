// Choosing a class, or naming a new one, by typing a few letters.

import { dialog, fill, h, number } from "./dom.js";
import { api, picture } from "./server.js";
import { shell } from "./shell.js";

/** Resolves to a name, or to undefined. `first` are names to offer before anything is typed. */
export function pickClass(title, first = [], { preferNew = false, value = "" } = {}) {
  const classes = new Map(shell.overview.classes.map((entry) => [entry.name, entry]));
  const names = [...new Set([...first, ...classes.keys()])];
  const input = h("input", { value, placeholder: "Type a name", ariaLabel: title, maxLength: 200 });
  const [list, note] = [h("ul", { role: "listbox" }), h("p.note", { role: "alert" })];
  const box = dialog("dialog.box.picker", h("h2", {}, title), input, note, list);
  let [options, at, questioned] = [[], 0, null];

  function offer(near) {
    const [typed, lower] = [input.value.trim(), input.value.trim().toLowerCase()];
    const rank = (name) => {
      const own = name.toLowerCase();
      return [own === lower, own.startsWith(lower), own.includes(lower), true].indexOf(true);
    };
    options = names.filter((name) => rank(name) < 3).sort((a, b) => rank(a) - rank(b));
    const isNew = typed && !options.some((name) => (value ? name === typed : !rank(name)));
    if (isNew) options.splice(preferNew ? 0 : options.length, 0, typed);
    if (near) options = [...new Set([near, typed])];
    options = options.length > 50 ? [...options.slice(0, 49), options.at(-1)] : options;
    at = typed || first.length ? 0 : -1; // Enter alone must not pick a class by its initial
    draw();
  }

  function draw() {
    const item = (name, place) => {
      const known = classes.get(name);
      const kind = first.includes(name) ? "suggested name" : "new class";
      return h(
        "li",
        { role: "option", ariaSelected: String(place === at), onclick: () => choose(name) },
        known?.cover ? picture(known.cover, "small", { loading: "lazy" }) : h("span.plus", {}, "+"),
        h("span", {}, name),
        h("small", {}, known ? `${number(known.labelled)} labelled` : kind),
      );
    };
    fill(list, options.map(item)).children[at]?.scrollIntoView({ block: "nearest" });
  }

  async function choose(typed) {
    if (classes.has(typed)) return box.done(typed);
    try {
      const { name, near } = await api("check_name", { name: typed });
      if (!near || near === value || questioned === name) return box.done(name);
      [questioned, input.value] = [name, name];
      note.textContent = `There is already a class “${near}”. Is this the same?`;
      offer(near);
    } catch (error) {
      note.textContent = error.message;
    }
  }

  input.oninput = () => ((note.textContent = ""), offer());
  input.onkeydown = (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) ((at = Math.max(0, Math.min(at + by, options.length - 1))), draw());
    else if (event.key !== "Enter" || event.isComposing) return;
    else if (options[at] && !event.repeat) choose(options[at]);
    event.preventDefault();
    event.stopPropagation();
  };
  input.select();
  if (shell.typedAhead) input.value = shell.typedAhead;
  shell.typedAhead = "";
  offer();
  return box.closed;
}
