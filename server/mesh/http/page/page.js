"use strict";

const POLL_MS = 500;
const PATIENCE_MS = 2000;
const HEALTH_TONES = { alive: "good", pfail: "warn", fail: "bad" };

// Strings among the children become text nodes, so nothing that a member says is ever markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.flat().filter(Boolean));
  return node;
}

const span = (className, text) => element("span", className, text);
const problem = (text) => text && element("p", "problem", text);
const words = (name) => name.replaceAll("_", " ");

function table(headings, rows) {
  const row = (tag, cells) => element("tr", "", cells.map((cell) => element(tag, "", cell)));
  return element("table", "", row("th", headings), rows.map((cells) => row("td", cells)));
}

function heading(title, { total, rows }) {
  return element("h2", "", total > rows.length ? `${title} (${rows.length} of ${total}, those in trouble first)` : title);
}

function header(status) {
  const [tone, state] = !status.inTouch ? ["bad", "cut off"] : status.ok ? ["good", "ok"] : ["bad", "fail"];
  document.title = `${status.cluster}: ${state}`;
  return [
    element("h1", "", status.cluster),
    span(`badge ${tone}`, state),
    span("faint", `as ${status.self} sees it · Hearsay ${status.version}`),
  ];
}

function election({ cause, phases }) {
  const entries = Object.entries(phases);
  const total = entries.reduce((sum, [, ms]) => sum + ms, 0);
  const bars = entries.filter(([, ms]) => ms).map(([name, ms]) => {
    const bar = span(name);
    bar.style.flexGrow = ms;
    return bar;
  });
  const legend = entries.map(([name, ms]) => span(`phase ${name}`, `${name} ${ms} ms`));
  return element("div", "election", span("", `Last election: ${words(cause)}, ${total} ms`), legend, element("div", "bar", bars));
}

function shard({ name, phase, epoch, primary, tolerates, servers, ...more }) {
  const rows = servers.map((server) => [
    server.name,
    server.name === primary ? element("strong", "good", "primary") : server.role,
    span(server.service === "up" ? "" : "bad", server.service),
    server.address,
    server.name === primary ? "" : server.inSync ? "yes" : span("warn", "no"),
    server.problem ? span("bad", server.problem) : server.lag && `${server.lag.ms} ms, ${server.lag.bytes.toLocaleString()} B`,
  ]);
  const troubled = more.problem || servers.some((server) => server.service !== "up");
  const margin = tolerates ? `can lose ${tolerates} more` : "can lose no more";
  const title = element("div", "title",
    element("h3", "", name),
    span(`badge ${!primary ? "bad" : troubled ? "warn" : "good"}`, words(phase)),
    span("faint", `epoch ${epoch}`),
    primary && span(tolerates ? "faint" : "warn", margin));
  return element("div", "card", title, problem(more.problem),
    table(["Member", "Role", "Service", "Address", "In sync", "Lag or problem"], rows), more.election && election(more.election));
}

function events(list) {
  const format = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3, hourCycle: "h23" };
  const rows = list.map(({ at, warns, text }) => [span("faint", new Date(at).toLocaleString([], format)), span(warns ? "warn" : "", text)]);
  return list.length ? [element("h2", "", "Failovers"), element("div", "card", table(["Time", "Event"], rows))] : [];
}

function members(list) {
  const rows = list.rows.map((member) => [
    member.name,
    member.status === "hibernating" ? span("faint", "stopped") : span(HEALTH_TONES[member.health], member.health),
    member.status,
    member.bus,
    member.shard,
    member.zone,
    member.tags.map(([key, value]) => span("tag", `${key}=${value}`)),
  ]);
  return [heading("Members", list), element("div", "card", table(["Name", "Health", "Status", "Bus", "Shard", "Zone", "Tags"], rows))];
}

// A part that has not changed is left alone, so that its text can be selected.
function show(id, nodes) {
  const old = document.getElementById(id);
  const fresh = old.cloneNode();
  fresh.append(...nodes);
  if (!fresh.isEqualNode(old)) old.replaceChildren(...fresh.childNodes);
}

function render(status) {
  show("header", header(status));
  show("problems", status.problems.map(problem));
  show("shards", status.shards.total ? [heading("Shards", status.shards), ...status.shards.rows.map(shard)] : []);
  show("events", events(status.events));
  show("members", members(status.members));
}

function markStale(stale) {
  const notice = document.getElementById("stale");
  if (stale && notice.hidden) {
    notice.textContent = `This member has not answered since ${new Date().toLocaleTimeString()}, so what follows is out of date.`;
    document.title = "Hearsay: no answer";
  }
  notice.hidden = !stale;
  document.body.classList.toggle("stale", stale);
}

async function poll() {
  try {
    const reply = await fetch("status.json", { signal: AbortSignal.timeout(PATIENCE_MS) });
    render(await reply.json());
    markStale(false);
  } catch {
    markStale(true);
  }
  setTimeout(poll, POLL_MS);
}

poll();
