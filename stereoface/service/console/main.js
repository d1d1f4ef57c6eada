// Signing in, choosing the view, and following the one stream that feeds them all.

import { call, newest, token } from "./api.js";
import { $, notify, toast, write } from "./dom.js";
import { loadPeople } from "./people.js";
import { loadRecords } from "./records.js";
import { showNothing, showPreview } from "./stage.js";
import { showTasks } from "./tasks.js";

const VIEWS = ["live", "people", "enrol", "calibrate", "history", "kiosk"];
const STATES = { waiting: "Ready", watching: "Watching", attempt: "Deciding", enrolling: "Enrolling", calibrating: "Calibrating", finished: "Finished" };
const LOADERS = { live: loadRecords, history: loadRecords, people: loadPeople };
const RETRY_MS = 1000;
const STATUS_MS = 5000;

let last = null; // the newest preview
let view = null;
let stream = null;
let faults = [];

function readLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  if (link.has("token")) {
    token.set(link.get("token"));
    link.delete("token");
    history.replaceState(null, "", `#${link}`);
    last = null;
    stream?.abort();
  }
  return link.get("view");
}

function chooseView() {
  const asked = readLink();
  const allowed = last?.role === "view" ? "kiosk" : VIEWS.includes(asked) ? asked : "live";
  const chosen = !token.get() ? "sign-in" : last ? allowed : "none";
  const isAdmin = last?.role === "admin" && last.controls;
  $("#tabs").hidden = $("#sign-out").hidden = $("#leave-kiosk").hidden = !isAdmin;
  $("#state").hidden = !token.get();
  document.body.classList.toggle("read-only", !isAdmin);
  if (chosen === view) return;
  document.body.dataset.view = view = chosen;
  for (const part of document.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(view);
  for (const tab of $("#tabs").children) tab.ariaCurrent = tab.hash === `#view=${view}` ? "page" : null;
  if (view === "kiosk") navigator.wakeLock?.request().catch(() => null);
  reload();
}

function reload() {
  if (last?.controls) LOADERS[view]?.().catch((error) => toast(error.message));
}

function showState(text, tone) {
  write($("#state"), text);
  $("#state").dataset.tone = tone;
}

async function show(preview) {
  const before = last;
  last = preview;
  write($("#door"), preview.door);
  chooseView();
  if (preview.detail) {
    const isWell = preview.ready || preview.activity === "calibrating" || preview.activity === "finished";
    showState(isWell ? STATES[preview.activity] : "Not ready", isWell ? "live" : "unsure");
    const fault = preview.activity !== "calibrating" && preview.detail.fault;
    notify($("#fault"), [fault, ...faults].filter(Boolean).join("\n"));
    showTasks(preview);
    if (before?.detail && preview.detail.decisions !== before.detail.decisions) {
      reload();
      setTimeout(reload, 1000); // a shared database has the record a moment later
    }
  }
  await showPreview(preview, view);
}

function signOut(why) {
  token.forget();
  if (last) return location.reload(); // leaves no name or picture in the page
  notify($("#sign-in-error"), why);
  chooseView();
}

async function follow() {
  // A hidden tab lets go, since a browser allows six connections to one host.
  while (last?.activity !== "finished") {
    const isWanted = token.get() && !(document.hidden && last?.controls);
    try {
      if (isWanted) for await (const preview of newest("preview", (stream = new AbortController()))) await show(preview);
    } catch (error) {
      if (error.status === 401 || error.status === 403) signOut("That is not this door's admin or view token.");
      else if (last?.activity !== "finished" && !document.hidden) {
        showState("Offline", "spoof");
        showNothing(error.status ? error.message : "The door does not answer");
        if (isWanted) await new Promise((wake) => setTimeout(wake, RETRY_MS));
      }
    }
    await new Promise((wake) => setTimeout(wake, 100));
  }
}

async function readFaults() {
  if (document.hidden || last?.role !== "admin" || !last.controls) return;
  const status = await call("GET", "status").catch(() => null);
  faults = status?.faults.filter((fault) => fault !== last?.detail.fault) ?? [];
}

$("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  token.set(event.target.elements.token.value);
  event.target.reset();
  notify($("#sign-in-error"));
};
$("#sign-out").onclick = () => signOut();
addEventListener("hashchange", chooseView);
document.addEventListener("visibilitychange", () => document.hidden && last?.controls && stream?.abort());
setInterval(readFaults, STATUS_MS);
chooseView();
follow();
