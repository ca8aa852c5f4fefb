import { byId, html, mark, note, show, span, table } from "./dom.js";
import { age, byName, count, duration, none, number, percent, plural } from "./format.js";

const levelOf = (standing) => ({ good: "good", down: "bad" })[standing] ?? "warn";

// The replicas of a shard that was split, or is still being built, are no concern.
export const replicasOf = (collection) =>
  collection.shards.filter((shard) => !shard.inactive).flatMap((shard) => shard.replicas);

export function healthOf(collection) {
  const down = collection.shards.filter((shard) => shard.down).length;
  const avoided = replicasOf(collection).filter((replica) => replica.standing !== "good").length;
  if (down) return { rank: 0, level: "bad", text: `${plural(down, "shard")} down` };
  if (collection.breakerOpen) return { rank: 0, level: "bad", text: "breaker open" };
  if (avoided) return { rank: 1, level: "warn", text: `${count(avoided)} avoided` };
  return { rank: 2, level: "good", text: "whole" };
}

let regions = [];
// opened holds the keys of the rows that show their details.
const opened = new Set();

export function showMap(latest = regions) {
  regions = latest;
  show(byId("map"), regions.map(regionView));
}

byId("filter").addEventListener("input", () => showMap());
byId("only-trouble").addEventListener("change", () => showMap());
byId("map").addEventListener("click", (event) => {
  const key = event.target.closest("summary")?.parentElement.dataset.key;
  if (!key) return;
  event.preventDefault();
  if (!opened.delete(key)) opened.add(key);
  showMap();
});

function regionView(region, position) {
  const filter = byId("filter").value.trim().toLowerCase(), onlyTrouble = byId("only-trouble").checked;
  const matches = (text) => text.toLowerCase().includes(filter);
  const aliases = Map.groupBy(Object.entries(region.aliases).flatMap(([alias, names]) => names.map((name) => ({ alias, name }))), ({ name }) => name);
  const rows = region.collections
    .map((collection) => ({ collection, health: healthOf(collection), aliases: aliases.get(collection.name)?.map(({ alias }) => alias) ?? [] }))
    .filter(({ health }) => !onlyTrouble || health.level !== "good")
    .filter(({ collection, aliases }) =>
      matches(collection.name) || aliases.some(matches) || replicasOf(collection).some((replica) => matches(region.nodes[replica.node].address)))
    .sort((a, b) => a.health.rank - b.health.rank);
  const replicas = region.nodes.reduce((sum, node) => sum + node.replicas, 0);
  return html("section", { class: "region", "data-key": `region ${region.name}` },
    html("h3", {}, region.name, span("tag", position ? "fallback" : "home"),
      !region.connected && mark("bad", "topology cannot be read"), region.drained && mark("warn", "drained"),
      span("dim", [plural(region.nodes.length, "node"), plural(region.collections.length, "collection"), plural(replicas, "replica")].join(" · "))),
    html("div", { class: "nodes" }, nodeTable(region.nodes.filter((node) => !onlyTrouble || node.standing !== "good"))),
    html("div", { class: "collections" }, rows.map((row) => collectionView(region, row)), !rows.length && note(whyEmpty(region))));
}

function whyEmpty(region) {
  if (region.collections.length) return "No collection matches.";
  return region.connected ? "This region has no collections." : "No map of this region has been read yet. The gateway's log says why, and so does solrgate doctor.";
}

const standingView = (of) => mark(levelOf(of.standing), of.standing + (of.breakerOpen ? ", breaker open" : ""));

function nodeTable(nodes) {
  const rank = (node) => ["bad", "warn", "good"].indexOf(levelOf(node.standing));
  return nodes.length > 0 && table(["Node", "Standing", ">Replicas", ">Calls/s", ">Failed", ">Median", ">p99"],
    nodes.toSorted((a, b) => rank(a) - rank(b)).map((node) => [
      span("code", node.address), node.live ? standingView(node) : mark("bad", "not live"), count(node.replicas),
      number(node.rate), span(node.errors && "bad", percent(node.errors, node.rate)), duration(node.median), duration(node.p99),
    ]));
}

const inOrder = (shards) => shards.toSorted((a, b) => byName(a.name, b.name));

function collectionView(region, { collection, health, aliases }) {
  const key = JSON.stringify([region.name, collection.name]), isOpen = opened.has(key);
  return html("details", { "data-key": key, open: isOpen && "" },
    html("summary", {},
      span("about",
        span("", html("b", {}, collection.name), " ", mark(health.level, health.text)),
        aliases.length > 0 && span("dim", `alias ${aliases.join(", ")}`),
        collection.rate && span("dim", `${number(collection.rate)}/s · ${duration(collection.median)} · p99 ${duration(collection.p99)}`),
        collection.errors && span("bad", `${percent(collection.errors, collection.rate)} errors`)),
      span("shards", inOrder(collection.shards).map((shard) => shardView(region, shard)))),
    isOpen && html("div", { class: "replicas" }, replicaTable(region, collection)));
}

function shardView(region, shard) {
  return span(`shard${shard.down ? " down" : ""}${shard.inactive ? " inactive" : ""}`,
    span("name", shard.name, shard.inactive && " (inactive)", shard.down && " ✕"),
    shard.replicas.map((replica) => replicaView(region, replica)), !shard.replicas.length && span("replica bad", "no replica"));
}

function replicaView(region, replica) {
  const level = levelOf(replica.standing);
  // The round that ranks is the one that every search makes.
  const pace = replica.paces?.find(({ phase }) => phase === "top-ids" || phase === "single-pass") ?? replica.paces?.[0];
  const text = {
    good: pace ? duration(pace.median) : "idle",
    warn: `▲ ${replica.standing}`,
    bad: `✕ ${replica.state === "active" ? "down" : replica.state}`,
  }[level];
  return html("span", { class: `replica ${level}`, title: `${replica.core} (${replica.type}) on ${region.nodes[replica.node].address}` },
    (replica.leader ? "★ " : "") + text);
}

function replicaTable(region, collection) {
  return table(["Shard", "Core and node", "Type", "In Solr", "Standing", ">Lag", "Median / p90"],
    inOrder(collection.shards).flatMap((shard) => shard.replicas.map((replica) => {
      const node = region.nodes[replica.node];
      return [
        shard.name, [html("div", { class: "code" }, replica.core), span("code dim", node.address)],
        replica.type + (replica.leader ? ", leader" : ""), node.live ? replica.state : "node not live",
        standingView({ standing: replica.standing, breakerOpen: replica.breakerOpen || node.breakerOpen }), replica.lag ? age(replica.lag) : none,
        replica.paces?.map((pace) => html("div", {}, span("dim", pace.phase), ` ${duration(pace.median)} / ${duration(pace.p90)}`)) ?? none,
      ];
    })));
}
