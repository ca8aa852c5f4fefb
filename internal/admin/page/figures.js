import { byId, html, mark, note, show, span, svg, table } from "./dom.js";
import { age, count, duration, number, percent, plural } from "./format.js";
import { healthOf, replicasOf } from "./map.js";

export function showFigures(report) {
  show(byId("build"), `${report.version} · up ${age(report.now - report.started)}`);
  showVerdict(...verdictOn(report.regions));
  show(byId("tiles"), tiles(report));
  show(byId("delegations"), delegations(report.delegations));
  show(byId("caches"), caches(report.caches));
}

export function showVerdict(level, text) {
  show(byId("verdict"), mark(level, text));
  document.title = level === "good" ? "solrgate" : `${text} · solrgate`;
}

function verdictOn(regions) {
  const [home] = regions, levels = (region) => region.collections.map((collection) => healthOf(collection).level);
  const broken = levels(home).filter((level) => level === "bad").length;
  if (broken) return ["bad", `${plural(broken, "collection")} not whole`];
  if (!home.connected) return ["bad", "Topology cannot be read"];
  if (home.drained) return ["warn", "The home region is drained"];
  if (levels(home).includes("warn")) return ["warn", "Some replicas are avoided"];
  if (regions.some((region) => !region.connected || levels(region).includes("bad"))) return ["warn", "A fallback region is not whole"];
  return home.collections.length ? ["good", "All collections whole"] : ["idle", "No collections"];
}

function tiles({ recent, plans, regions }) {
  const tile = (name, value, detail, level = "") =>
    html("div", { class: "card tile" }, span("dim", name), span(`value ${level}`, value), span("dim", detail));
  const replicas = regions.flatMap((region) => region.collections.flatMap(replicasOf));
  const good = replicas.filter((replica) => replica.standing === "good").length;
  const native = Object.entries(plans).filter(([plan]) => plan !== "delegated").sort(([, a], [, b]) => b - a);
  return [
    tile("Requests", `${number(recent.rate)}/s`, `over the last ${age(recent.to - recent.from)}`),
    tile("Errors", percent(recent.errors, recent.rate), "5xx and 429", recent.errors && "bad"),
    tile("Median latency", duration(recent.median), `p99 ${duration(recent.p99)}`),
    tile("Replicas in good standing", `${count(good)} of ${count(replicas.length)}`, `in ${plural(regions.length, "region")}`, good < replicas.length ? "warn" : ""),
    tile("Answered by the gateway", percent(native.reduce((sum, [, rate]) => sum + rate, 0), recent.rate),
      native.map(([plan, rate]) => `${plan} ${percent(rate, recent.rate)}`).join(" · ")),
  ];
}

function delegations(all) {
  if (!all.length) return note("Nothing has been delegated.");
  const some = (names) => names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${count(names.length - 3)} more` : "");
  return table(["Reason", ">Last min", ">In all"], all.map((d) => [
    [html("b", { class: "code" }, d.reason), d.collections.length > 0 && ` in ${some(d.collections)}`, html("div", { class: "dim" }, `${d.cause[0].toUpperCase()}${d.cause.slice(1)}.`)],
    count(d.recent), count(d.total),
  ]));
}

function caches(all) {
  if (!all.length) return note("No cache has been asked.");
  const bar = ({ hits, lookups }) => svg("svg", { class: "meter", "aria-hidden": "true" },
    svg("rect", { width: `${lookups ? (100 * hits) / lookups : 0}%`, height: "100%" }));
  return table(["Cache", "", ">Last min", ">Lookups", ">In all"], all.map((cache) => [
    cache.name, bar(cache), percent(cache.hits, cache.lookups), count(cache.lookups), percent(cache.totalHits, cache.totalLookups),
  ]));
}
