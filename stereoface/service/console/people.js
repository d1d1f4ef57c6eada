// The list of people, and the dialog that changes one.

import { call } from "./api.js";
import { $, element, notify, pill, toast, write } from "./dom.js";

const PAGE = 200;
const dialog = $("#person");
const fields = $("form", dialog).elements;

export async function loadPeople() {
  const search = $("#search").value;
  const people = await call("GET", `people?${new URLSearchParams({ search, limit: PAGE + 1 })}`);
  if (search !== $("#search").value) return;
  $("#people").replaceChildren(...people.slice(0, PAGE).map(row));
  const none = search ? "Nobody has that in their name." : "Nobody is enrolled yet.";
  write($("#people-note"), people.length > PAGE ? `The first ${PAGE}. Search for the others.` : people.length ? "" : none);
}

function row(person) {
  const initial = element("span", { className: "initial", ariaHidden: true }, [...person.name][0].toUpperCase());
  initial.style.setProperty("--hue", parseInt(person.id.slice(0, 4), 16) % 360);
  const since = new Date(person.enrolled).toLocaleDateString([], { dateStyle: "medium" });
  const about = element(
    "div",
    {},
    element("bdi", {}, person.name),
    element("p", { className: "soft small" }, `Enrolled ${since}`),
    person.suspended && pill("suspended", "locked"),
    person.until && pill(`until ${person.until}`, "unsure"),
    person.doors && pill(`only ${person.doors.join(", ")}`, ""),
  );
  return element("li", {}, initial, about, element("button", { onclick: () => edit(person) }, "Edit"));
}

function edit(person) {
  const path = `people/${person.id}`;
  const before = { name: person.name, until: person.until, doors: person.doors, suspended: person.suspended };
  fields.name.value = person.name;
  fields.until.value = person.until ?? "";
  fields.doors.value = person.doors?.join("\n") ?? "";
  fields.suspended.checked = person.suspended;
  fields.unlock.onclick = () => finish(call("POST", `${path}/unlock`), "Cleared the failed attempts at this door.");
  fields.erase.onclick = () => {
    if (confirm(`Remove ${person.name}, and erase their templates?`)) finish(call("DELETE", path), `Removed ${person.name}.`);
  };
  $("form", dialog).onsubmit = (event) => {
    event.preventDefault();
    const doors = fields.doors.value.split("\n").filter((line) => line.trim());
    const after = {
      name: fields.name.value,
      until: fields.until.value || null,
      doors: doors.length ? doors : null,
      suspended: fields.suspended.checked,
    };
    // Only what was edited here, or a stale list could lift a suspension that someone else has just made.
    const edited = Object.entries(after).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key]));
    finish(call("PATCH", path, Object.fromEntries(edited)), "Saved.");
  };
  notify($(".notice", dialog));
  dialog.showModal();
}

async function finish(request, done) {
  try {
    await request;
    dialog.close();
    toast(done, true);
    await loadPeople();
  } catch (error) {
    notify($(".notice", dialog), error.message);
  }
}

fields.close.onclick = () => dialog.close();
$("#search").oninput = () => loadPeople().catch((error) => toast(error.message));
