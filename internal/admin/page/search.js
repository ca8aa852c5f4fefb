import { byId, html, mark, show, span } from "./dom.js";
import { count, duration } from "./format.js";
import { waterfall } from "./waterfall.js";

const box = byId("try");
let hasSuggested = false, running;

// suggest fills the box once, with a search of the busiest collection.
export function suggest(collections) {
  if (hasSuggested || !collections.length) return;
  hasSuggested = true;
  const [busiest] = collections.toSorted((a, b) => (b.rate ?? 0) - (a.rate ?? 0));
  box.value ||= `${busiest.name}/select?q=*:*`;
}

// A pasted URL gives only its path and parameters. The search goes to this gateway.
function target(typed) {
  const [, path, query] = typed.trim().replace(/^https?:\/\/[^/?]*/i, "").match(/^([^?]*)\??(.*)$/s);
  const below = path.replace(/^\/?solr\/|^\//, "");
  // A % that starts no escape, as in mm=75%, can only mean itself.
  return { path: `/solr/${below.includes("/") ? below : `${below}/select`}`, query: query.replace(/%(?![0-9a-f]{2})/gi, "%25") };
}

function authorization() {
  const user = byId("user").value, password = byId("password").value;
  if (!user) return password && `Bearer ${password}`;
  return `Basic ${btoa(Array.from(new TextEncoder().encode(`${user}:${password}`), (byte) => String.fromCharCode(byte)).join(""))}`;
}

byId("search").addEventListener("submit", async (event) => {
  event.preventDefault();
  running?.abort();
  const own = (running = new AbortController());
  show(byId("outcome"), html("p", { class: "dim" }, "Searching…"));
  show(byId("result"));
  try {
    const reply = await fetch("status/search", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...target(box.value), authorization: authorization() }),
      signal: own.signal,
    });
    if (!reply.ok) throw new Error(await reply.text());
    showResult(await reply.json());
  } catch (error) {
    const why = error instanceof TypeError ? "The gateway does not answer." : error.message;
    if (!own.signal.aborted) show(byId("outcome"), html("p", { class: "error bad" }, why));
  }
});

function showResult(result) {
  const fact = (name, value) => value && span("", span("dim", `${name} `), value);
  // The body may be cut short, and so is not parsed whole.
  const numFound = result.body.match(/"numFound":\s*(\d+)|numFound="(\d+)"/)?.slice(1).join("");
  const isPartial = /"partialResults":\s*(true|"omitted")|name="partialResults">(true|omitted)/.test(result.body);
  const isOK = result.status < 400;
  show(byId("outcome"),
    html("p", { class: "facts" },
      html("b", {}, mark(isOK ? "good" : "bad", `HTTP ${result.status}`)),
      fact("numFound", numFound && html("b", {}, count(numFound))),
      fact("took", html("b", {}, duration(result.took))),
      fact("plan", result.plan && html("b", {}, result.plan, result.reason && `: ${result.reason}`)),
      result.inexact.length > 0 && mark("warn", `inexact ${result.inexact.join(", ")}`),
      isPartial && mark("warn", "partial results"),
      fact("region", result.region),
      fact("request", result.requestId && span("code", result.requestId))),
    result.cause && html("p", { class: "dim" }, `Delegated to Solr because ${result.cause}.`),
    !isOK && html("p", { class: "error code bad" }, errorIn(result.body)));
  show(byId("result"), waterfall(result),
    html("details", {}, html("summary", {}, result.cut ? "The start of the reply" : "The reply"), html("pre", { class: "code", tabindex: 0 }, result.body)));
}

function errorIn(body) {
  try {
    return JSON.parse(body).error.msg ?? body;
  } catch {
    return body;
  }
}
