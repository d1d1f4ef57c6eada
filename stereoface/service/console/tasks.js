// Guided enrolment and calibration. Their progress comes with the preview, so every console shows the same.

import { call, save } from "./api.js";
import { $, element, notify, pill, toast, write } from "./dom.js";

const FORMS = { enrolling: $("#enrol"), calibrating: $("#calibrate") };
const refusals = new Map(); // of requests from this page that never became a task

export function showTasks({ activity, detail }) {
  for (const [own, form] of Object.entries(FORMS)) {
    const running = activity === own;
    const result = refusals.get(form) ?? (detail.result?.activity === own ? detail.result : null);
    if (running) refusals.delete(form);
    $("fieldset", form).hidden = running;
    $(".running", form).hidden = !running;
    $(".gauge", form).style.setProperty("--share", detail.progress);
    notify($(".result", form), result?.text, result?.succeeded ?? false);
  }
  if (detail.goals.length) showGoals(detail);
  else if (activity !== "calibrating") showGoals({ goals: [], pairs: 0 });
}

function showGoals({ goals, pairs }) {
  write($("#pairs"), String(pairs));
  const mark = ({ name, met, asked }) => {
    const made = pill(met ? `✓ ${name}` : name, met ? "live" : "");
    made.classList.toggle("asked", asked);
    return made;
  };
  const rows = [...new Set(goals.map((goal) => goal.group))].flatMap((group) => [
    element("dt", {}, group),
    element("dd", {}, ...goals.filter((goal) => goal.group === group).map(mark)),
  ]);
  $("#goals").replaceChildren(...rows);
}

function onSubmit(form, path, bodyFromFields) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    refusals.delete(form);
    const awake = navigator.wakeLock?.request().catch(() => null);
    try {
      await call("POST", path, bodyFromFields(form.elements));
      if (form === FORMS.enrolling) form.reset();
    } catch (error) {
      refusals.set(form, { text: error.message });
    }
    (await awake)?.release();
  };
  $(".cancel", form).onclick = () => call("DELETE", "task").catch((error) => toast(error.message));
}

onSubmit(FORMS.enrolling, "enrolments", ({ name, replace }) => ({ name: name.value, replace: replace.checked }));
onSubmit(FORMS.calibrating, "calibrations", ({ board, square_mm, rotate }) => ({
  board: board.value.trim() || null,
  square_mm: square_mm.valueAsNumber,
  rotate: rotate.value ? Number(rotate.value) : null,
}));

for (const button of document.querySelectorAll("[data-save]")) {
  button.onclick = () => save(button.dataset.save, button.dataset.as).catch((error) => toast(error.message));
}

$("#finish").onclick = () => call("POST", "calibrations/finish").catch((error) => toast(error.message));

$("#attempt").onclick = async ({ target }) => {
  target.disabled = true;
  await call("POST", "attempts").catch((error) => toast(error.message));
  target.disabled = false;
};
