// The camera's picture, and what is made of the face in it.

import { $, notify, write } from "./dom.js";

const VERDICTS = { live: "Live", spoof: "Spoof", unsure: "Unsure", no_face: "No face" };
const STALE_MS = 2500;
let picturedAt = -Infinity;

/** On a canvas and from a bitmap that is closed at once, so that the browser's cache keeps no face. */
async function draw(canvas, dataUrl) {
  if (!dataUrl) return canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
  const text = atob(dataUrl.slice(dataUrl.indexOf(",") + 1));
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  const bitmap = await createImageBitmap(new Blob([bytes]));
  if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  }
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
}

export async function showPreview(preview, view) {
  const isKiosk = view === "kiosk";
  const hasPicture = preview.pictures.length > 0;
  notify($("#greeting"), preview.greeting?.text, preview.greeting?.granted);
  write($("#clock"), new Date().toLocaleTimeString([], { hour: "numeric", minute: "2-digit" }));
  if (hasPicture) picturedAt = performance.now();
  else if (performance.now() - picturedAt > STALE_MS && preview.activity !== "finished") {
    return showNothing(preview.activity === "calibrating" ? "Working it out" : "No picture");
  }
  if (!hasPicture || $("#stage").hidden) return;

  await Promise.all([
    draw($("#first"), preview.pictures[0]),
    preview.pictures[1] && draw($("#second"), preview.pictures[1]),
    view === "live" && draw($("#evidence"), preview.detail.evidence),
  ]);
  $("#blank").hidden = true;
  $("#second").hidden = isKiosk || !preview.pictures[1];
  $("#picture").style.setProperty("--aspect", $("#first").width / $("#first").height);
  write($("#advice"), isKiosk && !preview.ready ? "out of order" : preview.advice.replace(/^no face: /, ""));
  const decided = preview.greeting && (preview.greeting.granted ? "granted" : "locked");
  showBox(preview.box, isKiosk ? decided : preview.detail.finding?.verdict);
  if (view === "live") showReading(preview.detail.finding);
}

export function showNothing(why) {
  write($("#blank"), why);
  write($("#advice"), "");
  notify($("#greeting"));
  $("#blank").hidden = false;
  draw($("#evidence"));
  showReading(null);
}

function showBox(box, tone) {
  $("#box").hidden = !box;
  if (!box) return;
  const [left, top, right, bottom] = box;
  $("#box").style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share - 2}%`).join(" ");
  $("#picture").style.setProperty("--face-x", ((left + right) / 2 - 0.5).toFixed(2));
  $("#picture").style.setProperty("--face-y", ((top + bottom) / 2 - 0.5).toFixed(2));
  $("#box").dataset.tone = tone ?? "";
}

function showReading(finding) {
  $("#reading").dataset.tone = finding?.verdict ?? "";
  write($("#verdict"), VERDICTS[finding?.verdict] ?? "–");
  write($("#reason"), finding?.reason.replace(/^no face: /, "") ?? "");
  write($("#confidence"), finding?.confidence?.toFixed(2) ?? "–");
  $("#confidence-gauge").style.setProperty("--share", finding?.confidence ?? 0);
  write($("#distance"), finding?.distance_mm ? `${(finding.distance_mm / 1000).toFixed(2)} m` : "–");
  write($("#similarity"), finding?.similarity?.toFixed(2) ?? "–");
  write($("#identity"), finding?.identity ?? "–");
}

$("#full-screen").hidden = !document.fullscreenEnabled;
$("#full-screen").onclick = () => document.documentElement.requestFullscreen();
