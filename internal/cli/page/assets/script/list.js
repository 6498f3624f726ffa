// The view of all sessions: what they cost, and the list of them.

// These are the list's part of the place.
const LIST_FIELDS = ["find", "problems", "since", "until", "day", "model", "project", "split", "order"];
const EVERY_SESSION = { since: "all", until: "", day: "", model: "", project: "" };

const PAGE_OF_SESSIONS = 100;
// Rows are asked for so many at a time.
const BATCH_OF_SESSIONS = 500;

// view names the choices that the list was drawn for, and keys are its rows, in order. asked only grows.
const list = { view: "", keys: [], limit: PAGE_OF_SESSIONS, asked: BATCH_OF_SESSIONS, showsSide: false };

// The choices that decide which calls count.
function periodQuestion(source) {
  return { ...chosenRange(source), day: chosenDay(), model: chosenName("model"), project: chosenName("project") };
}

function listQuestion(source) {
  const needed = Math.max(list.limit, history.state?.spot?.list.limit ?? 0);
  list.asked = Math.max(list.asked, BATCH_OF_SESSIONS * Math.ceil(needed / BATCH_OF_SESSIONS));
  return { ...periodQuestion(source), by_cost: place.order === "cost", by_project: Boolean(place.split), rows: list.asked };
}

function drawList({ source, listing }) {
  const { today } = source;
  const { sessions, own, side, elsewhere } = listing;
  const focused = document.activeElement;
  const wasOnDay = byId("days").contains(focused);

  drawTotals(source, listing);
  drawPeriod(source, listing);
  drawNarrowed();
  byId("list").classList.toggle("finding", Boolean(currentQuery()));
  fill(byId("splits"), [["", "Model"], ["project", "Project"]].map(([split, name]) => link({ split }, { "aria-current": split === place.split }, name)));
  byId("spend").hidden = !today || listing.is_empty;
  if (today) drawChart(chartDays(listing, today), listing.spend);
  drawPeriodParts(source, listing);
  const canHideSide = own > 0 && !isFiltering();
  if (canHideSide && !list.showsSide) drawSessionRows(sessions.filter((summary) => !summary.is_side), own);
  else drawSessionRows(sessions, own + side);
  fill(byId("list-notes"),
    own + side === 0 && element("p", {}, emptyListNote(source, listing)),
    side > 0 && canHideSide && element("button", { type: "button", id: "side" },
      joined(`${list.showsSide ? "Hide" : "Show"} ${counted(side, "thread")} of Codex's own`, listing.side_cost.priced > 0 && money(listing.side_cost))),
    elsewhere > 0 && link({ since: ALL_TIME, until: "", day: "" }, {}, `${counted(elsewhere, "session")} on other days`));
  keepFocus(focused, wasOnDay);
}

// The focus follows the chosen day. What had it and was moved gets it back, and if that is gone, the chart does.
function keepFocus(focused, wasOnDay) {
  const isLost = focused !== document.activeElement;
  if (!wasOnDay && !isLost) return;
  const target = focused.isConnected && !wasOnDay ? focused : byId("days").querySelector("[tabindex='0']");
  target?.focus({ preventScroll: true });
}

function drawTotals(source, listing) {
  const { cost, why_inexact = [] } = listing;
  const total = cost.priced + cost.unpriced > 0 ? cost : { ...cost, priced: 1 };
  fill(byId("list-figures"), figures([
    [`Cost, ${periodName(source, listing)}`, money(total)],
    ["Sessions", exact(listing.own)],
  ]));
  const isTooLow = cost.partial || cost.unpriced + cost.unmetered > 0;
  byId("inexact").hidden = !cost.estimated && !isTooLow;
  fill(byId("marks"), joined(cost.estimated && "~ is an estimate", isTooLow && "+ leaves out some calls"));
  fill(byId("why-inexact"), why_inexact.map((sentence) => element("p", {}, sentence)));
}

function emptyListNote({ state }, listing) {
  if (listing.is_empty) return state.why_empty ?? "There is no session to show.";
  if (isSearching()) return "Searching…";
  if (search.phase === "stopped") return "No session matches so far.";
  return isFiltering() || place.model || place.project ? "No session matches." : "No session in this time.";
}

// Running sessions come first, and go by their start, so that they do not swap places as they work.
function byRecency(a, b) {
  const [aRuns, bRuns] = [a, b].map(({ state }) => state === "running");
  return bRuns - aRuns || (aRuns ? b.from - a.from : (b.to ?? 0) - (a.to ?? 0));
}

const byCost = (a, b) => b.cost.usd - a.cost.usd;

const listChoices = (showsSide) => [...LIST_FIELDS.filter((field) => field !== "split").map((field) => place[field]), showsSide];

// summaries are the first of so many sessions.
function drawSessionRows(summaries, count) {
  const byKey = new Map(summaries.map((summary) => [summary.key, summary]));
  const keys = summaries.toSorted(place.order === "cost" ? byCost : byRecency).map(({ key }) => key);
  const view = JSON.stringify(listChoices(list.showsSide));
  // Rows that someone is reading or pointing at keep their places, and new ones wait.
  const isInUse = list.keys.length > 0 && !isSearching() && (byId("list").scrollTop > 0 || byId("sessions").matches(":hover"));
  if (view !== list.view) Object.assign(list, { view, keys, limit: PAGE_OF_SESSIONS });
  else list.keys = isInUse ? keepPlaces(list.keys.filter((key) => byKey.has(key)), keys) : keys;

  const waiting = new Set(keys).difference(new Set(list.keys)).size;
  fill(byId("waiting"), waiting > 0 && counted(waiting, "new session"));
  const order = (value, name) => link({ order: value }, { "aria-current": value === place.order }, name);
  fill(byId("order-time"), order("", "Last active"));
  fill(byId("order-cost"), order("cost", "Cost"));
  const rows = list.keys.slice(0, list.limit).map((key) => byKey.get(key));
  const highest = most(rows, (summary) => summary.cost.usd);
  fill(byId("sessions"), rows.map((summary) => sessionRow(summary, highest)));
  fill(byId("more"), rows.length === list.limit && count - waiting > rows.length && `Show more of ${exact(count - waiting)}`);
}

// Adds only the keys that come after all that are shown, as those move no row.
function keepPlaces(shown, keys) {
  const isShown = new Set(shown);
  return shown.concat(keys.slice(keys.findLastIndex((key) => isShown.has(key)) + 1));
}

// A row that the search has found leads to its best hit.
const placeOfRow = ({ key, hit }) => ({ ...THE_LIST, session: key, ...(hit && placeOfHit(hit)) });

// A count of failed calls is left to the session's own page.
function sessionRow(summary, highestCost) {
  const { hit, hits, projects } = summary;
  const problems = summary.problems.filter(({ tone }) => tone);
  const name = summary.title || `${summary.is_side ? "Codex's own thread" : "Session"} ${shortID(summary.key)}`;
  const where = projects.filter(Boolean).join(", ");
  const noun = element("span", {}, summary.agents === 1 ? " agent" : " agents");
  return link(placeOfRow(summary), { class: "session", "data-key": summary.key },
    stateMark(summary.state, worstTone(problems.map(({ tone }) => tone))),
    element("span", "subject",
      element("span", { class: classes("name", !summary.title && "untitled"), title: name }, name),
      summary.is_side && summary.title && element("span", "side", "Codex's own"),
      problems.length > 0 && element("span", "problems", problems.map(({ tone, text }) => element("span", `note ${tone}`, text)))),
    element("span", { class: "project", title: where }, where),
    element("span", "when", summary.state === "running" ? "running" : isTimed(summary) ? dateAndMinute(summary.to, summary.zone) : UNKNOWN),
    element("span", "time", isTimed(summary) && duration(summary.active_ms)),
    element("span", "agents", ...(summary.agents > 0 ? [exact(summary.agents), noun] : [])),
    element("span", "cost", money(summary.cost), meter(summary.cost.usd / highestCost, 1)),
    hit && hitText(hit, hits - 1));
}

function focusSession(direction) {
  const rows = [...byId("sessions").children];
  rows[Math.max(0, rows.indexOf(document.activeElement) + direction)]?.focus();
}

function listenToList() {
  const onClick = {
    // The button may go, so the focus moves to the row before those that come.
    more: () => {
      byId("sessions").lastElementChild?.focus({ preventScroll: true });
      list.limit += PAGE_OF_SESSIONS;
    },
    side: () => (list.showsSide = !list.showsSide),
    waiting: () => {
      list.view = "";
      byId("list").scrollTop = 0;
      byId("sessions").firstElementChild?.focus({ preventScroll: true });
    },
  };
  byId("list").addEventListener("click", ({ target }) => {
    if (!Object.hasOwn(onClick, target.id)) return;
    onClick[target.id]();
    show();
    noteSpot();
  });
  listenToDates();
}
