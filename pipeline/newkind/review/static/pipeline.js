// Running the pipeline, with its progress in view.

import { button, dialog, fill, h } from "./dom.js";
import { api } from "./server.js";
import { change, shell } from "./shell.js";

const STAGES = {
  scan: "Reading the files",
  index: "Applying your decisions",
  extract: "Embedding the images",
  learn: "Learning the classes",
  discover: "Looking for new classes",
  evaluate: "Scoring the model",
  report: "Writing the report",
};
const ENDINGS = {
  done: [
    "The pipeline has run",
    "The model and the clusters are up to date. reports/index.html describes them.",
  ],
  failed: [
    "The pipeline failed",
    "Your decisions are safe. The end of its output says what went wrong.",
  ],
  stopped: ["Stopped", "Finished work is kept for the next run."],
};

export async function train() {
  await change("run");
  await watch();
}

export async function watch() {
  if (document.querySelector("dialog.run")) return;
  const [title, note, meter] = [h("h2", {}, "Starting…"), h("p", {}), h("progress", {})];
  const [log, buttons] = [h("pre", {}), h(".buttons", {})];
  const details = h("details", {}, h("summary", {}, "Output of dvc repro"), log);
  fill(buttons, button({ text: "Stop", run: () => api("stop") }));
  const box = dialog("dialog.box.run", title, note, meter, details, buttons);
  box.element.oncancel = (event) => event.preventDefault();
  let progress;
  do {
    await new Promise((resolve) => setTimeout(resolve, 400));
    progress = await api("progress").catch((error) => (box.done(), Promise.reject(error)));
    const [stage, of] = progress.stage.split("@");
    title.textContent = STAGES[stage] ?? "Checking the project";
    const step = `Step ${progress.done + 1} of ${progress.total}`;
    note.textContent = [step, of, progress.count].filter(Boolean).join(" · ");
    Object.assign(meter, { max: progress.total, value: progress.done });
    log.textContent = progress.log;
    log.scrollTop = log.scrollHeight;
  } while (progress.status === "running");

  [title.textContent, note.textContent] = ENDINGS[progress.status];
  if (progress.status === "done") meter.value = meter.max;
  details.open ||= progress.status === "failed";
  log.scrollTop = log.scrollHeight;
  box.element.oncancel = null;
  fill(
    buttons,
    button({ text: "Continue", kind: "primary", run: () => box.done() }),
  ).firstChild.focus();
  await box.closed;
  await shell.redraw();
}
