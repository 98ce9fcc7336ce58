// Draws status.json. Every string becomes a text node or an attribute's value, and never markup.
"use strict";

const REFRESH_MS = 2000;
const FIRST_ROWS = 50;
const HOT_KEYS = 5;
const GROUP_NAMES = 20;
const NONE = "–";
const SVG_TAGS = new Set(["svg", "path", "rect", "title"]);
// Worst first, which is also the order of the list of tables.
const PHASES = { suspended: "bad", copying: "busy", streaming: "good", "left out": "warn", ended: "idle" };
const HEALTH = {
  ok: ["good", "Healthy"],
  starting: ["busy", "Starting"],
  degraded: ["bad", "A table is suspended"],
  retrying: ["warn", "Waiting out an outage"],
  stuck: ["bad", "Stuck"],
  stopped: ["idle", "Not mirroring"],
};
const CONSUMERS = { starting: "busy", current: "good", behind: "busy", expired: "bad", "rolled back": "bad", lost: "bad" };
const DELETES = [
  ["position", "By position", "cheap for readers"],
  ["equality", "By equality", "readers must join"],
  ["avoided", "Avoided", "new, or replaced in the buffer"],
];

const view = { data: null, column: 1, descending: false, allRows: false };

function node(tag, attributes, ...children) {
  const made = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter(child => child !== null));
  return made;
}

// Changes only what differs, so that focus, scrolling and selected text outlive a refresh.
function patch(parent, children) {
  children.forEach((child, at) => {
    const old = parent.childNodes[at];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (child instanceof Element && old.cloneNode().isEqualNode(child.cloneNode())) patch(old, [...child.childNodes]);
    else old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

const show = (id, ...children) => patch(document.getElementById(id), [...node("div", "", ...children).childNodes]);
const sum = (items, figure) => items.reduce((total, item) => total + figure(item), 0);
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const number = value => WHOLE.format(value);
const decimal = value => (value > 0 && value < 10 ? value.toFixed(1) : number(value));
const percent = share => (share > 0 && share < 0.01 ? "<1%" : `${Math.floor(share * 100 + 1e-9)}%`);
const clock = time => new Date(time).toLocaleTimeString("en-GB");
const plain = text => text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, c => `\\x${c.charCodeAt(0).toString(16).padStart(2, "0")}`);
const chosenName = () => new URLSearchParams(location.hash.slice(1)).get("table");
const pill = (tone, text) => node("span", `pill ${tone}`, text);
const heading = (title, remark) => node("div", "heading", node("h3", "", title), node("span", "quiet", remark));

function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return power === 0 ? `${value} B` : `${decimal(value / 1024 ** power)} ${"KMGT"[power - 1]}iB`;
}

function seconds(value) {
  if (value < 120) return `${decimal(Math.max(0, value))} s`;
  if (value < 7200) return `${number(value / 60)} min`;
  return value < 172800 ? `${number(value / 3600)} h` : `${number(value / 86400)} days`;
}

function bar(parts, whole, label) {
  let start = 0;
  const pieces = parts.filter(([, size]) => size > 0).map(([tone, size]) => {
    const width = (100 * size) / whole;
    start += width;
    return node("rect", { class: tone, x: `${(start - width).toFixed(1)}%`, width: `${width.toFixed(1)}%`, height: "100%" });
  });
  return node("svg", { class: "bar", role: "img", "aria-label": label }, pieces);
}

function deleteBar(counts) {
  const label = DELETES.map(([kind]) => `${number(counts[kind])} ${kind}`).join(", ");
  return bar(DELETES.map(([kind]) => [kind, counts[kind]]), sum(DELETES, ([kind]) => counts[kind]), label);
}

function showFigures({ report, indexLimitBytes }) {
  const { tables } = report;
  const figure = (title, value, remark) =>
    node("div", "card", node("p", "quiet", title), node("strong", "", value), node("p", "quiet", remark));
  const phases = Object.keys(PHASES).map(phase => [tables.filter(table => table.phase === phase).length, phase]);
  const lags = tables.filter(table => table.lag).map(table => table.lag.seconds);
  const index = sum(tables, table => table.index.bytes);
  show("figures",
    figure("Tables", number(tables.length), phases.filter(([count]) => count).map(pair => pair.join("\u00a0")).join(", ")),
    figure("Lag", lags.length ? seconds(Math.max(...lags)) : NONE, "of the slowest table"),
    figure("Changes per second", lags.length ? decimal(sum(tables, table => table.changesPerSecond)) : NONE,
      `${number(sum(tables, table => table.changes))} in all`),
    figure("Index memory", bytes(index), `${percent(index / indexLimitBytes)} of ${bytes(indexLimitBytes)}`),
    figure("Retained log", report.retainedLogBytes === null ? NONE : bytes(report.retainedLogBytes), "kept by the source"));
}

function healthPill({ status, suspended }) {
  return status === "degraded" && suspended.length === 0 ? pill("warn", "Something is stale or not mirrored") : pill(...HEALTH[status]);
}

function showWarnings({ report, health }) {
  const naming = (table, text, start) => (text.includes(table.table) ? text : start + text);
  const warnings = report.tables.flatMap(table => [
    ...(table.reason && table.phase !== "suspended" && !table.awaitsAccess && !table.heldBack ? [naming(table, table.reason, `${table.table} is ${table.phase}: `)] : []),
    ...table.warnings.map(text => naming(table, text, `${table.table}: `)),
  ]);
  const line = tone => text => node("p", tone, plain(text).split(/`([^`]+)`/).map((part, at) => (at % 2 ? node("code", "", part) : part)));
  show("warnings", health.problems.map(line("bad")), [...report.warnings, ...warnings].map(line("warn")));
}

// The lowest of 1, 2, 4, 6, 8 and 10 times a power of ten that is not below the value.
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(1, value)));
  return unit * [1, 2, 4, 6, 8, 10].find(step => unit * step >= value);
}

function showChart(field, title, points, label, tick) {
  const known = points.filter(point => point[field] !== null);
  if (known.length < 2) {
    return show(field, heading(title, ""), node("p", "empty", known.length ? "Waiting for a second point." : "No table is mirrored."));
  }
  const peak = Math.max(...known.map(point => point[field]));
  const top = ceiling(peak);
  const [first, last] = [known[0].time, points.at(-1).time];
  const x = point => (1000 * (point.time - first)) / (last - first);
  // An outage is a gap, not a line across it.
  const runs = [[]];
  points.forEach(point => (point[field] === null ? runs.push([]) : runs.at(-1).push(point)));
  const drawn = runs.filter(run => run.length);
  const line = run => "M" + [run[0], ...run].map(point => `${x(point).toFixed(1)},${(100 - (100 * point[field]) / top).toFixed(1)}`).join("L");
  const width = 1000 / known.length;
  show(field, heading(title, `mean ${label(sum(known, point => point[field]) / known.length)} · peak ${label(peak)}`),
    node("div", "chart",
      node("div", "values", [top, top / 2, 0].map(value => node("span", "", tick(value)))),
      node("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": `${title} over time` },
        node("path", { class: "grid", d: "M0,0H1000M0,50H1000M0,100H1000" }),
        node("path", { class: "area", d: drawn.map(run => `${line(run)}V100H${x(run[0])}Z`).join("") }),
        node("path", { class: "curve", d: drawn.map(line).join("") }),
        known.map(point => node("rect", { x: `${Math.min(1000 - width, Math.max(0, x(point) - width / 2))}`, width, height: 100 },
          node("title", "", `${clock(point.time)}: ${label(point[field])}`)))),
      node("div", "times", [first, (first + last) / 2, last].map(time => node("span", "", clock(time))))));
}

function showDeletes(tables) {
  const counts = Object.fromEntries(DELETES.map(([kind]) => [kind, sum(tables, table => table.deletes[kind])]));
  const all = sum(DELETES, ([kind]) => counts[kind]);
  show("deletes", heading("Delete mix", "how old rows were removed"), deleteBar(counts),
    node("table", "", DELETES.map(([kind, name, remark]) => node("tr", "",
      node("td", "", node("span", `swatch ${kind}`), name),
      node("td", "quiet", remark),
      node("td", "number", number(counts[kind])),
      node("td", "number quiet", all ? percent(counts[kind] / all) : NONE)))));
}

function showHotKeys(tables, limit) {
  const keys = tables.flatMap(table => table.hotKeys.map(hot => ({ ...hot, table: plain(table.table), key: plain(hot.key) })))
    .sort((one, other) => other.atLeast - one.atLeast).slice(0, limit);
  show("hot", heading("Hot keys", "recent changes"), keys.length === 0 ? node("p", "empty", "No key changes much more often than the rest.")
    : node("table", "", keys.map(hot => node("tr", "",
      node("td", { class: "quiet", title: hot.table }, hot.table),
      node("td", { title: hot.key }, node("code", "", hot.key)),
      node("td", "", bar([["heat", hot.atLeast]], keys[0].atLeast, `at least ${hot.atLeast}`)),
      node("td", "number", number(hot.atLeast) + (hot.atMost > hot.atLeast ? ` to ${number(hot.atMost)}` : ""))))));
}

function phase(table) {
  const { copy } = table;
  if (!copy) return pill(PHASES[table.phase], table.phase);
  // Short of the whole, since the total is only the source's estimate.
  const share = copy.estimatedRows > 0 ? Math.min(0.99, copy.rows / copy.estimatedRows) : null;
  return [pill("busy", table.phase), node("span", "copy",
    share === null ? [] : [bar([["busy", share]], 1, "copy progress"), ` ${percent(share)} · `], `${number(copy.rows)} rows`)];
}

const age = time => (time ? (Date.parse(view.data.report.time) - Date.parse(time)) / 1000 : null);
const ago = value => `${seconds(value)} ago`;
const measure = (title, key, text) => ({ title, key, style: "number", cell: table => (key(table) === null ? NONE : text(key(table))) });
const COLUMNS = [
  { title: "Table", key: table => table.table,
    cell: table => node("a", { href: `#${new URLSearchParams({ table: table.table })}`, title: plain(table.table) }, plain(table.table)) },
  { title: "Phase", key: table => Object.keys(PHASES).indexOf(table.phase), cell: phase },
  measure("Rows", table => (table.snapshotId === null ? null : table.rows), number),
  measure("Lag", table => table.lag?.seconds ?? null, seconds),
  measure("Changes/s", table => (table.lag ? table.changesPerSecond : null), decimal),
  measure("Last commit", table => age(table.lastCommit), ago),
  { title: "Delete mix", style: "mix", key: table => -table.deletes.equality, cell: table => deleteBar(table.deletes) },
  measure("Index", table => table.index.bytes, bytes),
  measure("Hit rate", table => table.index.hitRate, percent),
  measure("Audited", table => age(table.audit.lastComplete), ago),
  measure("Repaired", table => table.audit.repairedRows, number),
];

function showTables(tables) {
  const wanted = document.getElementById("filter").value.trim().toLowerCase();
  const key = table => COLUMNS[view.column].key(table) ?? -1;
  const direction = view.descending ? -1 : 1;
  const rows = tables.filter(table => `${table.table} ${table.target} ${table.phase}`.toLowerCase().includes(wanted))
    .sort((one, other) => direction * ((key(one) > key(other)) - (key(one) < key(other))));
  const shown = view.allRows ? rows : rows.slice(0, FIRST_ROWS);
  show("tables",
    node("tr", "", COLUMNS.map((column, at) =>
      node("th", { class: column.style, "aria-sort": at === view.column && (view.descending ? "descending" : "ascending") },
        node("button", { "data-column": `${at}` }, column.title)))),
    shown.map(table => node("tr", table.table === chosenName() ? "chosen" : "",
      COLUMNS.map(column => node("td", column.style ?? "", column.cell(table))))));
  show("more", rows.length === 0 ? node("p", "empty", tables.length ? "No table matches." : "No tables yet.")
    : shown.length < rows.length ? node("button", "", `Show all ${number(rows.length)} tables`) : null);
}

function showGroups(groups) {
  const alone = groups.filter(group => group.tables.length === 1);
  const row = (title, members) => {
    const names = members.flatMap(group => group.tables).map(plain);
    const since = Math.max(...members.map(group => Date.parse(group.since)));
    return node("tr", "",
      node("td", "quiet", title),
      node("td", "names", names.slice(0, GROUP_NAMES).join(", ") + (names.length > GROUP_NAMES ? ` and ${number(names.length - GROUP_NAMES)} more` : "")),
      node("td", "number quiet", `watched since ${new Date(since).toLocaleString("en-GB")}`));
  };
  show("groups", heading("Tables that change together", "separate groups can go to separate daemons"),
    groups.length === 0 ? node("p", "empty", "No tables yet.") : node("table", "",
      groups.filter(group => group.tables.length > 1).map((group, at) => row(`Group ${at + 1}`, [group])),
      alone.length ? row("Each by itself", alone) : null));
}

function showConsumers(consumers) {
  const titles = [["Consumer", ""], ["Table", ""], ["State", ""], ["Unread commits", "number"], ["Lag", "number"]];
  show("consumers", consumers.length === 0 ? [] : [heading("Consumers", "of the change feed"),
    node("div", "scroll", node("table", "",
      node("tr", "", titles.map(([title, style]) => node("th", style, title))),
      consumers.map(consumer => node("tr", "",
        node("td", "", plain(consumer.name)),
        node("td", "", plain(consumer.table)),
        node("td", "", pill(CONSUMERS[consumer.state], consumer.state)),
        node("td", "number", number(consumer.unreadCommits)),
        node("td", "number", consumer.lagSeconds === null ? NONE : seconds(consumer.lagSeconds))))))]);
}

function draw() {
  if (!view.data) return;
  const { report, history } = view.data;
  const chosen = report.tables.find(table => table.table === chosenName());
  const scope = chosen ? [chosen] : report.tables;
  document.title = `${report.name} · icewake`;
  show("name", plain(report.name));
  showFigures(view.data);
  showWarnings(view.data);
  show("scope", chosen
    ? [plain(chosen.table),
      node("span", "quiet", `→ ${chosen.target} · ${number(chosen.dataFiles)} data and ${number(chosen.deleteFiles)} delete files`),
      node("a", { href: "#" }, "Show all tables")]
    : ["All tables", node("span", "quiet", "Choose one below to see it alone.")]);
  showChart("lag", "Lag", history, seconds, value => `${SHORT.format(value)} s`);
  showChart("rate", "Changes per second", history, decimal, value => SHORT.format(value));
  showDeletes(scope);
  showHotKeys(scope, chosen ? 2 * HOT_KEYS : HOT_KEYS);
  showTables(report.tables);
  showConsumers(report.consumers.filter(consumer => !chosen || consumer.table === chosen.table));
  showGroups(report.groups);
  show("about", node("p", "", plain(`${report.source} → ${report.warehouse}`)), report.daemon &&
    node("p", "", `Process ${report.daemon.pid} on ${report.daemon.host}, since ${new Date(report.daemon.started).toLocaleString("en-GB")}`));
}

async function load() {
  const table = chosenName();
  // Not relative to the page's address, since fetch refuses one that holds a login.
  const url = new URL(`status.json?${new URLSearchParams({ table: table ?? "" })}`, location.origin + location.pathname);
  const data = await fetch(url, { signal: AbortSignal.timeout(30000) })
    .then(response => (response.ok ? response.json() : null)).catch(() => null);
  document.body.classList.toggle("stale", !data);
  show("health", data ? healthPill(data.health) : pill("bad", "icewake does not answer"));
  if (data && table === chosenName()) {
    view.data = data;
    draw();
  }
}

async function poll() {
  try {
    if (!document.hidden || !view.data) await load();
  } finally {
    setTimeout(poll, REFRESH_MS);
  }
}

document.getElementById("filter").addEventListener("input", draw);
document.getElementById("more").addEventListener("click", () => {
  view.allRows = true;
  draw();
});
document.getElementById("tables").addEventListener("click", ({ target }) => {
  if (!target.dataset.column) return;
  const column = Number(target.dataset.column);
  view.descending = column === view.column ? !view.descending : COLUMNS[column].style === "number";
  view.column = column;
  draw();
  document.querySelector(`[data-column="${column}"]`).focus();
});
window.addEventListener("hashchange", () => {
  document.getElementById("scope").scrollIntoView({ block: "nearest" });
  load();
});
poll();
