import { html, mark, note, span, svg } from "./dom.js";
import { byName, duration, plural, roundUp } from "./format.js";

const outcomes = {
  rejected: ["bad", "rejected"],
  busy: ["bad", "busy"],
  failed: ["bad", "failed"],
  pending: ["idle", "not waited for"],
};

// Calls that overlap but were made apart, as each node's probe is, read best as one round.
function joined(rounds) {
  const all = [];
  for (const round of rounds) {
    const last = all.at(-1);
    if (last?.phase === round.phase && last.region === round.region && round.start < last.start + last.took) {
      last.took = Math.max(last.took, round.start + round.took - last.start);
      last.attempts.push(...round.attempts);
    } else {
      all.push({ ...round, attempts: [...round.attempts] });
    }
  }
  return all;
}

// waterfall has a row for each round of a search, and below it one for each attempt.
export function waterfall({ rounds, took, plan, region }) {
  if (!rounds.length) return plan === "cached" && note("No shard was asked.");
  const at = (ms) => `${(100 * ms) / took}%`;
  const step = roundUp(took / 8);
  const ticks = Array.from({ length: Math.ceil(took / step) }, (_, i) => i * step);
  const track = (...marks) => html("td", { class: "track" }, svg("svg", { "aria-hidden": "true" },
    ticks.map((tick) => svg("line", { class: "grid", x1: at(tick), x2: at(tick), y1: 0, y2: "100%" })), marks));
  const bar = (timed, kind, height) => track(svg("rect",
    { class: `bar ${kind}`, x: at(timed.start), width: at(Math.max(timed.took, took / 200)), y: 9 - height / 2, height, rx: 2 }));
  const times = (timed) => [timed.start, timed.took].map((ms, i) => html("td", { class: i ? "number" : "number dim" }, duration(ms)));

  const attempts = rounds.flatMap((round) => round.attempts);
  const isWide = new Set(attempts.map((attempt) => attempt.collection).filter(Boolean)).size > 1;
  const shardOf = (attempt) => (isWide ? `${attempt.collection} ${attempt.shard}` : attempt.shard);
  const byShard = (a, b) => byName(shardOf(a), shardOf(b)) || a.start - b.start;

  const attemptRow = (attempt, round) => {
    const outcome = outcomes[attempt.outcome], isRepeat = attempt.cause !== "first";
    return html("tr", { class: "attempt" },
      html("td", {}, attempt.shard ? shardOf(attempt) : "node"),
      html("td", { class: "code dim", title: attempt.core }, attempt.node),
      html("td", {}, attempt.phase !== round.phase && span("dim", `${attempt.phase} `), isRepeat && span("repeat", `↻ ${attempt.cause} `), outcome && mark(...outcome)),
      bar(attempt, outcome?.[0] ?? (isRepeat ? "repeat" : ""), 10), times(attempt));
  };
  const roundRows = (round) => html("tbody", {},
    html("tr", { class: "phase" },
      html("td", { colspan: 3 }, round.phase, span("dim", ` ${plural(round.attempts.length, "call")}`, round.region !== region && ` in ${round.region}`)),
      bar(round, "", 4), times(round)),
    round.attempts.toSorted(byShard).map((attempt) => attemptRow(attempt, round)));

  return html("div", { class: "waterfall" }, html("table", {},
    html("thead", {}, html("tr", {},
      html("th", { colspan: 3 }, "Phase and shard"),
      html("th", { class: "track" }, svg("svg", { "aria-hidden": "true" },
        ticks.filter((tick) => tick < 0.95 * took).map((tick) => svg("text", { x: at(tick), y: 13 }, duration(tick))))),
      html("th", { class: "number" }, "Start"), html("th", { class: "number" }, "Took"))),
    joined(rounds).map(roundRows)));
}
