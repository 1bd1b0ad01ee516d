// Spot check: verdicts on a random sample, and the accuracy that they show.

import { showBar, verdictButtons } from "../actions.js";
import { button, count, empty, h, heading, number, percent } from "../dom.js";
import { train } from "../pipeline.js";
import { api, imageUrl } from "../server.js";
import { alone, decide, shell } from "../shell.js";
import { hero, view } from "../viewer.js";

const OBSTACLES = {
  untrained: ["There is no model to check yet", "Label a few images, then train."],
  renamed: [
    "The classes have changed since the last training",
    "Train again, so that the model knows them.",
  ],
};

export async function spot() {
  const check = await api("spot_check");
  if (check.obstacle) {
    const action = { text: "Train", key: "Enter", kind: "primary", run: train };
    return { content: empty(...OBSTACLES[check.obstacle], action) };
  }
  const hint =
    "Random unlabelled images, as the last trained model answers them. There is no skipping, so the figure is fair.";
  const header = heading("Spot check", hint);
  const [id, ...coming] = check.ids;
  if (!id)
    return {
      content: [header, h(".pair.spot", {}, empty("No image is left to judge", ""), score(check))],
    };
  for (const next of coming) new Image().src = imageUrl(next, "large");
  const { guesses, file } = await api("guesses", { ids: [id] });
  const figure = hero([id]);
  figure.lastChild.textContent = file;
  const say = async (action, name) => {
    await decide([[action, name, [id]]], "spot-check");
    await shell.redraw();
  };
  const sayNone = async () => {
    await decide(
      check.classes.map((name) => ["not", name, [id]]),
      "spot-check",
    );
    await shell.redraw();
  };
  const shown = () => {
    const { answer } = check;
    const { naming, aside } = verdictButtons(
      guesses.filter(({ name }) => name !== answer),
      say,
      "this image",
    );
    const yes = { text: `Yes, this is ${answer}`, key: "Enter", kind: "primary" };
    const right = answer && button({ ...yes, run: () => alone(() => say("label", answer)) });
    const none = { text: "None of my classes", key: "x", run: () => alone(sayNone) };
    const agree = !answer && { ...yes, text: "Yes, it is none of my classes" };
    showBar(
      [h("span.lead", {}, answer ? "No, it is:" : "It is:"), naming],
      [right, button({ ...none, ...agree })],
      aside,
    );
  };
  const said = h(
    ".said",
    {},
    h("small", {}, "The model says"),
    h("strong", {}, check.answer || "unknown"),
  );
  const press = ({ key }) => key === "v" && (view([[id]]), true);
  const content = [header, h(".pair.spot", {}, figure, h(".panel", {}, said, score(check)))];
  return { content, shown, grid: { element: figure, press } };
}

function score({ judged, right, interval, population, wrongly_unknown }) {
  if (!judged)
    return h(
      ".score",
      {},
      h("p", {}, "Thirty verdicts give a rough figure, and a hundred a good one."),
    );
  const [low, high] = interval;
  const [range, point] = [h("i", {}), h("b", {})];
  point.style.left = percent(right / judged);
  Object.assign(range.style, { left: `${100 * low}%`, right: `${100 - 100 * high}%` });
  return h(
    ".score",
    {},
    h("small", {}, "Right answers"),
    h("strong", {}, percent(right / judged)),
    h(".interval", {}, range, point),
    h("p", {}, `Between ${percent(low)} and ${percent(high)}, with 95% confidence.`),
    h(
      "p",
      {},
      `${number(right)} of ${number(judged)} judged, drawn from ${count(population, "image")}.`,
    ),
    wrongly_unknown &&
      h("p", {}, `${count(wrongly_unknown, "miss", "misses")} said “unknown” of a known class.`),
  );
}
