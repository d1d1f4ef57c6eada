// The audit trail: the last few attempts beside the camera, and the whole history.

import { call } from "./api.js";
import { $, element, pill } from "./dom.js";

const ATTEMPTS = ["granted", "unknown", "spoof", "unsure", "locked"];

export async function loadRecords() {
  const records = (await call("GET", "audit?last=200")).reverse();
  const hasManyDoors = new Set(records.map((record) => record.door)).size > 1;
  const recent = records.filter(({ event, door }) => ATTEMPTS.includes(event) && door === $("#door").textContent);
  fill($("#recent"), recent.slice(0, 4), { timeStyle: "medium" }, (record) => [record.name ?? "Nobody enrolled"]);
  fill($("#history"), records, { dateStyle: "short", timeStyle: "short" }, (record) => [
    record.name && element("bdi", {}, record.name),
    element("p", { className: "soft small" }, [hasManyDoors && record.door, record.detail].filter(Boolean).join(" · ")),
  ]);
}

function fill(list, records, timeFormat, describe) {
  const rows = records.map((record) =>
    element(
      "li",
      {},
      pill(record.event, record.event),
      element("div", {}, ...describe(record)),
      element("time", { dateTime: record.time }, new Date(record.time).toLocaleString([], timeFormat)),
    ),
  );
  list.replaceChildren(...(rows.length ? rows : [element("li", { className: "soft" }, "Nothing yet.")]));
}
