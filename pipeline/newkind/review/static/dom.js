// Building elements. Text only ever goes in as text nodes, so no name can become markup.

/** `h("a.tab", {href}, "text")`: a tag with its classes, its properties, then its children. */
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag || "div"), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

/** Replace the children, leaving out what a failed condition gives. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter(Boolean));
  return element;
}

export const $ = (selector) => document.querySelector(selector);
export const number = (n) => n.toLocaleString("en");
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

const KEY_NAMES = { Enter: "⏎", Escape: "Esc", Delete: "Del", " ": "Space" };
export const kbd = (key) => h("kbd", { ariaHidden: "true" }, KEY_NAMES[key] ?? key.toUpperCase());

/** A button for an action: {text, run, key, kind, note}. Its key is found by looking at it. */
export function button({ text, run, key, kind, note, title }) {
  const element = h(
    kind ? `button.${kind}` : "button",
    { type: "button", onclick: run, disabled: !run, title: title ?? text },
    key && kbd(key),
    h("span", {}, text),
    note && h("small", {}, note),
  );
  if (key) element.dataset.key = key;
  return element;
}

/** A modal dialog that is gone once closed. `closed` resolves to what `done` was given. */
export function dialog(selector, ...children) {
  const element = h(selector, {}, ...children);
  let finish;
  const closed = new Promise((resolve) => (finish = resolve));
  const done = (value) => (element.close(), element.remove(), finish(value));
  element.onclose = () => done();
  document.body.append(element);
  element.showModal();
  return { element, closed, done };
}

/** Ask before a step that undo cannot take back. */
export function confirmed(title, text, yes) {
  const box = dialog(
    "dialog.box",
    h("h2", {}, title),
    h("p", {}, text),
    h(
      ".buttons",
      {},
      button({ text: "Cancel", run: () => box.done(false) }),
      button({ text: yes, kind: "danger", run: () => box.done(true) }),
    ),
  );
  return box.closed;
}

export const heading = (title, hint, ...tools) =>
  h("header", {}, h(".title", {}, h("h1", {}, title), h("p", {}, hint)), h(".tools", {}, tools));

export const empty = (title, text, ...actions) =>
  h(".empty", {}, h("h2", {}, title), h("p", {}, text), h(".buttons", {}, actions.map(button)));
