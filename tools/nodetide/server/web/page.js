// Text from the cluster enters the page only as text nodes and titles. The server searches and pages the lists
// of a cluster.

/**
 * @typedef {{cause: string, detail: string, until: string | null}} Reason
 * @typedef {{time: string, size: number, ready: number}} Sample
 * @typedef {{ready: number, unready: number, parked: number}} Machines
 * @typedef {{hourly: number, unrequested: number}} Cost
 * @typedef {{now: string, dry_run: boolean, stale_seconds: number, machines: Machines, arriving: number,
 *   unneeded: number, pending_pods: number, rejected_config: string[], growth_hold: Reason | null,
 *   removal_hold: Reason | null, cost: Cost | null, planned_moves: number, room_count: number,
 *   claim_count: number}} Cluster
 * @typedef {{id: string, name: string, size: number, min: number, max: number, advised: number | null,
 *   machines: Machines, arriving: number, unneeded: number, removing: number, growth_holds: Reason[],
 *   removal_holds: Reason[], history: Sample[], cost: Cost | null, devices?: Record<string, number>}} Group
 * @typedef {{cause: string, nodes: string[], replacement: string, pods: number, surged: number,
 *   hourly_saving: number | null}} Move
 * @typedef {{kind: string, id: string, name: string, ready: number, arriving: number, missing: number,
 *   reason: Reason}} Room
 * @typedef {{claim: string, asks: string, devices: string[], waiting_pod: string, problem: string}} Claim
 * @typedef {{pods: string[], count: number, reason: Reason}} Pods
 * @typedef {{node: string, group: string, group_name: string, utilization: number | null, reason: Reason}} Kept
 * @typedef {{time: string, text: string}} Decision
 * @typedef {{headline: string, facts: string[], points: {text: string, lapse: string, remedy: string}[]}} Answer
 * @typedef {{cluster: string, hub: string, state: string, groups: number, nodes: number, ready: number,
 *   arriving: number, unneeded: number, pending_pods: number, parked: number, stale_seconds: number,
 *   cost: Cost | null}} Member
 * @typedef {{name: string, resource: string, max: number, used: number, held: number, wanted: number,
 *   text: Record<string, string>, clusters: {cluster: string, used: number}[]}} Limit
 * @typedef {{hubs: number, ready: number, pending_pods: number, notices: string[], clusters: Member[],
 *   limits: Limit[]}} Fleet
 * @typedef {string | Node} Content
 */

const refreshMs = 2000;
// Answers that are older than this no longer pass for live ones.
const freshMs = 5000;
const historyMs = 3600 * 1000;
const alarming = /BackedOff|Unhealthy|Unresponsive|Misconfigured|Failed|^No(GroupHelps|NodeCanHelp)|NotUnderstood|^Bad/;
const ordinary = /^(Utilized|NotInGroup|GroupAtMinimum|NothingBetter|SavingTooSmall|NoRoomWanted)$/;
const unseen = /[\p{Cc}\p{Default_Ignorable_Code_Point}\u2028\u2029\ufff9-\ufffb]/gu;
const progressing = /^(Awaiting(Machine|Scheduler|Replacement)|BeingRemoved|Nominated|Consolidated|RoomReady)$/;

// On a hub, the cluster that is shown. With none, the page shows the fleet.
const chosen = new URLSearchParams(location.search).get("cluster");
let onHub = false;

// The server's clock, so that a browser's wrong one does not bend the countdowns.
let now = 0;
let subject = "";
let round = 0;
let timer = 0;
// On the browser's clock: when the answers on the page were asked for. And whether the last request was refused.
let shownAt = 0;
let refused = false;

/** @param {string} selector */
const find = (selector) => /** @type {HTMLInputElement} */ (document.querySelector(selector));
const dialog = /** @type {HTMLDialogElement} */ (document.querySelector("dialog"));
/** @param {number} value */
const number = (value) => value.toLocaleString("en");
/** @param {number} value */
const money = (value) => value.toLocaleString("en", { minimumFractionDigits: 3, maximumFractionDigits: 3 });

/** @param {string} unit */
const escapeUnit = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
/**
 * Spells out the characters that would hide or reorder text.
 * @param {string} text
 */
const visible = (text) => text.replace(unseen, (found) => found.split("").map(escapeUnit).join(""));

/** @param {string} name @param {string} style @param {Content[]} children */
function element(name, style, ...children) {
  const made = document.createElement(name);
  if (style) made.className = style;
  made.append(...children.map((child) => (typeof child === "string" ? visible(child) : child)));
  return made;
}

/** Replaces only the children that differ, so that focus and selections survive a refresh.
 * @param {Element} parent @param {Element[]} children */
function update(parent, children) {
  children.forEach((child, at) => {
    const old = parent.children[at];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (old.tagName === "TR") update(old, [...child.children]);
    else old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.children[children.length].remove();
}

/** @param {number} ms */
function span(ms) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 90) return `${seconds}s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)}m` : `${Math.round(seconds / 3600)}h`;
}

/** @param {string} kind @param {string} name @param {string} label */
function link(kind, name, label = name) {
  const button = element("button", "link", label);
  button.dataset.subject = `${kind}/${name}`;
  return button;
}

/** @param {Reason} reason */
function tag({ cause, detail, until }) {
  const words = cause.replace(/^Group/, "").replace(/(?!^)[A-Z]/g, " $&").toLowerCase();
  const tone = alarming.test(cause) ? "bad" : progressing.test(cause) ? "good" : ordinary.test(cause) ? "" : "warn";
  const made = element("span", `tag ${tone}`, until ? `${words} · ${span(Date.parse(until) - now)} left` : words);
  made.title = visible(detail);
  return made;
}

/** @param {number} count @param {string} what */
const tally = (count, what, tone = "good") =>
  count > 0 ? [element("span", `tag ${tone}`, `${number(count)} ${what}`)] : [];

/** @param {Sample[]} history */
function chart(history) {
  const top = Math.max(1, ...history.map((sample) => Math.max(sample.size, sample.ready)));
  /** @param {Sample} sample */
  const x = (sample) => Math.max(0, 200 - Math.max(1, Math.round(((now - Date.parse(sample.time)) / historyMs) * 200)));
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", "0 0 200 32");
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("role", "img");
  svg.setAttribute("aria-label", `At most ${top} nodes in the last hour`);
  for (const field of /** @type {const} */ (["ready", "size"])) {
    const steps = history.map((sample) => `H${x(sample)}V${31 - (sample[field] / top) * 29}`).join("");
    const path = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
    const start = field === "ready" ? 31 : 31 - (history[0].size / top) * 29;
    path.setAttribute("class", field);
    path.setAttribute("d", `M${x(history[0])} ${start}${steps}H200${field === "ready" ? "V31Z" : ""}`);
  }
  return svg;
}

/** @param {Cost | null} cost */
const costCell = (cost) =>
  cost ? [money(cost.hourly), element("div", "faint", `${money(cost.unrequested)} unrequested`)] : [];

/** @param {Group} group */
function groupCells(group) {
  const advice = group.advised === null ? "" : ` would be ${number(group.advised)}`;
  const devices = Object.entries(group.devices ?? {}).map(([driver, count]) =>
    element("div", "faint", `${number(count)} × ${driver}`));
  return [
    [link("group", group.id, group.name), ...devices],
    [element("b", "", number(group.size)), element("span", "faint", advice)],
    [`${number(group.machines.ready)} `, ...tally(group.machines.parked, "parked", "")],
    [`${number(group.min)} – ${number(group.max)}`],
    [chart(group.history)],
    [...tally(group.arriving, "arriving"), ...group.growth_holds.map(tag)],
    [...tally(group.removing, "leaving"), ...tally(group.unneeded, "unneeded"), ...group.removal_holds.map(tag)],
    costCell(group.cost),
  ];
}

/** @param {Move} move */
function moveCells({ cause, nodes, replacement, pods, surged, hourly_saving }) {
  return [
    [tag({ cause, detail: "", until: null }), ...nodes.flatMap((node) => [link("node", node), " "])],
    [replacement],
    [`${number(pods)} `, ...tally(surged, "with a surge", "")],
    [hourly_saving === null ? "" : money(hourly_saving)],
  ];
}

/** @param {Room} room */
function roomCells({ kind, id, name, ready, arriving, missing, reason }) {
  return [
    [link(kind === "headroom" ? "group" : kind, id, name), element("div", "faint", kind)],
    [...tally(ready, "ready"), ...tally(arriving, "arriving"), ...tally(missing, "missing", "bad")],
    [tag(reason), reason.detail],
  ];
}

/** @param {Claim} row */
function claimCells({ claim, asks, devices, waiting_pod, problem }) {
  const fault = problem ? [element("span", "tag bad", "not understood"), problem] : [];
  const waiting = waiting_pod ? [element("div", "", link("pod", waiting_pod), " waits")] : [];
  return [[link("claim", claim)], [asks], [...fault, ...tally(devices.length, "allocated"), ...waiting]];
}

/** @param {Pods} row */
function podCells({ pods, count, reason }) {
  const others = count > 1 ? [element("div", "faint", `and ${number(count - 1)} more like it`)] : [];
  return [[link("pod", pods[0]), ...others], [tag(reason), reason.detail]];
}

/** @param {Kept} row */
function nodeCells({ node, group, group_name, utilization, reason }) {
  return [
    [link("node", node)],
    [group ? link("group", group, group_name) : ""],
    [utilization === null ? "" : `${Math.round(utilization * 100)}%`],
    [tag(reason), reason.detail],
  ];
}

/** @param {Decision} row */
function decisionCells({ time, text }) {
  const when = element("span", "faint", `${span(now - Date.parse(time))} ago`);
  when.title = time;
  return [[when], [text]];
}

/** @param {string} cluster */
function clusterLink(cluster) {
  const anchor = element("a", "", cluster);
  anchor.setAttribute("href", `?${new URLSearchParams({ cluster })}`);
  return anchor;
}

/** @param {Member} row */
function memberCells(row) {
  const known = row.state === "live" || row.state === "stale";
  const tone = row.state === "live" ? "good" : row.state === "loading" ? "warn" : "bad";
  const figures = [number(row.groups), `${number(row.ready)} of ${number(row.nodes)}`, number(row.pending_pods)];
  const staleFor = row.stale_seconds > 0 ? ` for ${span(row.stale_seconds * 1000)}` : "";
  return [
    [clusterLink(row.cluster)],
    [element("span", `tag ${tone}`, row.state + staleFor)],
    ...figures.map((figure) => [known ? figure : ""]),
    costCell(row.cost),
    [...tally(row.arriving, "arriving"), ...tally(row.unneeded, "unneeded"), ...tally(row.parked, "parked", "")],
    [element("span", "faint", row.hub)],
  ];
}

/** @param {Limit} limit */
function gauge(limit) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("class", "gauge");
  svg.setAttribute("role", "img");
  svg.setAttribute("aria-label", `${limit.text.used} used and ${limit.text.held} held of ${limit.text.max}`);
  for (const field of /** @type {const} */ (["held", "used"])) {
    const bar = svg.appendChild(document.createElementNS(svg.namespaceURI, "rect"));
    bar.setAttribute("class", field);
    bar.setAttribute("height", "100%");
    bar.setAttribute("width", `${Math.min(100, (100 * limit[field]) / Math.max(1, limit.max))}%`);
  }
  return svg;
}

/** @param {Limit} limit */
function limitCells(limit) {
  const { text } = limit;
  const users = limit.clusters.filter(({ used }) => used > 0).sort((one, other) => other.used - one.used);
  const wanted = limit.wanted > 0 ? [element("span", "tag warn", `${text.wanted} more wanted`)] : [];
  return [
    [limit.name, element("div", "faint", limit.resource)],
    [element("b", "", text.used), ` of ${text.max} `, ...wanted],
    [gauge(limit)],
    users.slice(0, 4).flatMap(({ cluster, used }) => [
      clusterLink(cluster),
      element("span", "faint", ` ${Math.round((100 * used) / limit.used)}% `),
    ]),
  ];
}

/**
 * A list with a `count` is shown only while that is above zero. A hub of an earlier release has no route for it.
 * @type {{id: string, limit: number, offset: number, cells: (row: any) => Content[][],
 *   count?: "planned_moves" | "room_count" | "claim_count"}[]}
 */
const lists = [
  { id: "groups", limit: 15, offset: 0, cells: groupCells },
  { id: "moves", limit: 6, offset: 0, cells: moveCells, count: "planned_moves" },
  { id: "rooms", limit: 6, offset: 0, cells: roomCells, count: "room_count" },
  { id: "pods", limit: 6, offset: 0, cells: podCells },
  { id: "nodes", limit: 50, offset: 0, cells: nodeCells },
  { id: "claims", limit: 6, offset: 0, cells: claimCells, count: "claim_count" },
  { id: "decisions", limit: 6, offset: 0, cells: decisionCells },
];

class Refusal extends Error {
  /** @param {{error: string, message: string}} body */
  constructor(body) {
    super(body.message);
    this.code = body.error;
  }
}

/** @param {string} route @param {Record<string, string>} query @returns {Promise<any>} */
async function get(route, query = {}) {
  const token = sessionStorage.getItem("token");
  const abort = new AbortController();
  setTimeout(() => abort.abort(), 15000);
  const parameters = new URLSearchParams(chosen ? { ...query, cluster: chosen } : query);
  const response = await fetch(`api/v1/${route}?${parameters}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: abort.signal,
  });
  const body = await response.json();
  if (body.error) throw new Refusal(body);
  return body;
}

/** @param {typeof lists[0]} list */
const load = ({ id, offset, limit }) =>
  get(id, { search: find("#search").value, offset: `${offset}`, limit: `${limit}` });

/** @param {string} id @param {Content[][][]} rows @param {string} range */
function showRows(id, rows, range) {
  update(find(`#${id} tbody`), rows.map((row) => element("tr", "", ...row.map((cell) => element("td", "", ...cell)))));
  find(`#${id} .range`).textContent = rows.length > 0 ? range : find("#search").value ? "no match" : "none";
  find(`#${id} table`).hidden = rows.length === 0;
}

/** @param {typeof lists[0]} list @param {{total: number, items: unknown[]}} page */
function showList(list, { total, items }) {
  const { id, offset, limit, cells } = list;
  if (items.length === 0 && offset > 0) {
    // The list has shrunk to before this page.
    list.offset = Math.max(0, Math.ceil(total / limit) - 1) * limit;
    refreshIn(0);
    return;
  }
  showRows(id, items.map(cells), `${number(offset + 1)}–${number(offset + items.length)} of ${number(total)}`);
  find(`#${id} .back`).disabled = offset === 0;
  find(`#${id} .next`).disabled = offset + limit >= total;
}

/** @param {string} state @param {string} tone @param {string[]} notices */
function showState(state, tone, notices) {
  if (find("#state").textContent !== state) find("#state").textContent = state;
  find("#state").className = `tag ${tone}`;
  update(find("#notices"), notices.map((notice) => element("p", "", notice)));
}

/** @param {Record<string, number | string>} totals */
function showTotals(totals) {
  const cards = Object.entries(totals).map(([what, sum]) =>
    element("div", "", element("b", "", typeof sum === "string" ? sum : number(sum)), what));
  update(find("#totals"), cards);
}

/** @param {Fleet} fleet */
function showFleet({ hubs, ready, pending_pods, notices, clusters, limits }) {
  const search = find("#search").value.trim().toLowerCase();
  /** @param {string[]} texts */
  const finds = (...texts) => texts.some((text) => text.toLowerCase().includes(search));
  const members = clusters.filter((row) => finds(row.cluster, row.state, row.hub));
  const troubled = clusters.filter((row) => row.state !== "live").length;
  const state = troubled > 0 ? `fleet: ${number(troubled)} of ${number(clusters.length)} not live` : "fleet";
  showState(state, troubled > 0 || notices.length > 0 ? "warn" : "good", notices);
  showTotals({ clusters: clusters.length, hubs, "nodes ready": ready, "pods pending": pending_pods });
  find("main").classList.toggle("priced", clusters.some((row) => row.cost));
  showRows("limits", limits.filter((limit) => finds(limit.name, limit.resource)).map(limitCells), "");
  showRows("clusters", members.map(memberCells), `${number(members.length)} of ${number(clusters.length)}`);
}

/** @param {Cluster} cluster */
function showCluster(cluster) {
  now = Date.parse(cluster.now);
  const stale = cluster.stale_seconds > 0 ? `stale for ${span(cluster.stale_seconds * 1000)}` : "";
  const notices = cluster.rejected_config.map((rejection) => `${rejection}.`);
  if (stale) notices.unshift(`This may be out of date: the view has been ${stale}.`);
  if (cluster.growth_hold) notices.push(`No group grows: ${cluster.growth_hold.detail}.`);
  if (cluster.removal_hold) notices.push(`No node is removed: ${cluster.removal_hold.detail}.`);
  if (stale) showState(cluster.dry_run ? `dry run: ${stale}` : stale, "bad", notices);
  else showState(cluster.dry_run ? "dry run: advice only" : "live", cluster.dry_run ? "warn" : "good", notices);
  showTotals({
    "nodes ready": cluster.machines.ready,
    unready: cluster.machines.unready,
    ...(cluster.machines.parked > 0 && { parked: cluster.machines.parked }),
    arriving: cluster.arriving,
    unneeded: cluster.unneeded,
    "pods pending": cluster.pending_pods,
    ...(cluster.cost && { "an hour": money(cluster.cost.hourly), unrequested: money(cluster.cost.unrequested) }),
  });
  find("main").classList.toggle("priced", Boolean(cluster.cost));
  for (const { id, count } of lists) if (count) find(`#${id}`).hidden = !cluster[count];
}

/** @param {Answer} answer */
function showAnswer({ headline, facts, points }) {
  update(find("#answer"), [
    element("h2", "", headline),
    ...facts.map((fact) => element("p", "", fact)),
    ...points.map(({ text, lapse, remedy }) =>
      element("div", "point", element("p", "", text), element("p", "faint", `${lapse} ${remedy}`))),
  ]);
  if (!dialog.open) dialog.showModal();
}

/**
 * Says how old the page and an open explanation are, once their answers are overdue.
 * @param {string} state
 */
function showAge(state) {
  const age = span(Date.now() - shownAt);
  find("main").classList.add("outdated");
  find("#age").textContent = `This is ${age} old: nodetide has given no newer answer.`;
  find("#age").hidden = false;
  if (!refused) showState(state, "bad", [`nodetide does not answer. What is shown is ${age} old. Trying again…`]);
}

/** @param {unknown} error */
function showFailure(error) {
  refused = error instanceof Refusal;
  if (error instanceof Refusal) {
    showState(error.code.replace("_", " "), "warn", [error.message]);
    find("main").hidden = true;
    find("#login").hidden = error.code !== "token_needed";
    if (error.code === "token_needed" || error.code === "forbidden") dialog.close();
  } else if (!shownAt) {
    showState("offline", "bad", ["nodetide does not answer. Trying again…"]);
  }
  if (shownAt) showAge("offline");
}

/** A server that hangs makes no request fail for a long time. */
function watchAge() {
  if (!shownAt || Date.now() - shownAt < freshMs) return;
  showAge(find("#state").textContent === "offline" ? "offline" : "no answer");
}

/** Also drops the answers that are still on their way.
 * @param {number} ms */
function refreshIn(ms) {
  round += 1;
  clearTimeout(timer);
  timer = setTimeout(refresh, ms);
}

/** @returns {Promise<() => void>} What shows the answers. */
async function loadView() {
  if (onHub) {
    const fleet = await get("status");
    return () => showFleet(fleet);
  }
  const cluster = await get("cluster");
  const shown = lists.filter(({ count }) => !count || cluster[count] > 0);
  const [answer, ...pages] = await Promise.all([subject && get("explain", { subject }), ...shown.map(load)]);
  return () => {
    showCluster(cluster);
    shown.forEach((list, at) => showList(list, pages[at]));
    if (answer && subject) showAnswer(answer);
  };
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++round;
  const askedAt = Date.now();
  try {
    const show = await loadView();
    if (mine !== round) return;
    show();
    shownAt = askedAt;
    refused = false;
    find("#age").hidden = true;
    find("main").classList.toggle("fleet", onHub);
    find("main").classList.remove("outdated");
    find("main").hidden = false;
    find("#login").hidden = true;
    watchAge();
  } catch (error) {
    if (mine !== round) return;
    if (!onHub && error instanceof Refusal && error.code === "cluster_needed") {
      onHub = true;
      refreshIn(0);
    } else {
      showFailure(error);
    }
  }
  if (mine === round && !document.hidden) refreshIn(refreshMs);
}

for (const list of lists) {
  for (const [button, step] of Object.entries({ back: -list.limit, next: list.limit })) {
    find(`#${list.id} .${button}`).addEventListener("click", () => {
      list.offset = Math.max(0, list.offset + step);
      refresh();
    });
  }
}
find("#search").addEventListener("input", () => {
  for (const list of lists) list.offset = 0;
  refreshIn(150);
});
find("main").addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement) || !target.dataset.subject) return;
  subject = target.dataset.subject;
  refresh();
});
find("#login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", find("#token").value.trim());
  find("#token").value = "";
  refresh();
});
find("#where").hidden = !chosen;
find("#where b").textContent = chosen;
find("#close").addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => (subject = ""));
document.addEventListener("visibilitychange", () => {
  if (document.hidden) return;
  watchAge();
  refresh();
});
setInterval(watchAge, 1000);
refresh();
