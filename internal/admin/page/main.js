import { byId, show } from "./dom.js";
import { showFigures, showVerdict } from "./figures.js";
import { duration, number, time } from "./format.js";
import { showMap } from "./map.js";
import { Plot } from "./plot.js";
import { suggest } from "./search.js";

const pause = 2000, patience = 5000;

const plots = [
  new Plot("rate", [{ field: "rate", name: "all" }, { field: "delegated", name: "delegated" }, { field: "errors", name: "errors" }], number, 0),
  new Plot("latency", [{ field: "median", name: "median" }, { field: "p99", name: "p99" }], duration),
];

let heard;

async function refresh() {
  let report;
  try {
    const reply = await fetch("status/report", { signal: AbortSignal.timeout(patience) });
    if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
    report = await reply.json();
  } catch {
    showVerdict("bad", "No answer");
    show(byId("offline"), "The gateway does not answer. ", heard && `This is how things stood at ${time(heard)}. `, "The page keeps trying.");
  }
  byId("offline").hidden = Boolean(report);
  document.body.classList.toggle("stale", !report);
  if (!report) return;
  heard = Date.now();
  byId("no-metrics").hidden = report.metrics;
  showFigures(report);
  showMap(report.regions);
  for (const plot of plots) plot.update(report.points);
  suggest(report.regions[0].collections);
}

// A browser gives a hidden tab no frames, so it asks nothing of the gateway.
function poll() {
  refresh().finally(() => setTimeout(() => requestAnimationFrame(poll), pause));
}

poll();
