// The view of all sessions: what they cost, and the list of them.

// These are the list's part of the place.
const LIST_FIELDS = ["find", "problems", "days", "day", "split", "order"];

const PAGE_OF_SESSIONS = 100;
// Rows are asked for so many at a time.
const BATCH_OF_SESSIONS = 500;

// view names the choices that the list was drawn for, and keys are its rows, in order. asked only grows.
const list = { view: "", keys: [], limit: PAGE_OF_SESSIONS, asked: BATCH_OF_SESSIONS, showsSide: false };

const chosenPeriod = (range) => (chosenDay() ? periodOf(chosenDay()) : range);

function listQuestion(source) {
  const range = chosenRange(source);
  const { first, last } = chosenPeriod(range);
  const needed = Math.max(list.limit, history.state?.spot?.list.limit ?? 0);
  list.asked = Math.max(list.asked, BATCH_OF_SESSIONS * Math.ceil(needed / BATCH_OF_SESSIONS));
  return { first, last, chart_from: [first, range.first].sort()[0], by_cost: place.order === "cost", by_project: Boolean(place.split), rows: list.asked };
}

function drawList({ source, listing }) {
  const { today } = source;
  const { sessions, own, side, elsewhere, spend } = listing;
  const range = chosenRange(source);
  const period = chosenPeriod(range);
  const spendShown = spend.filter((row) => isWithin(row.day, period));

  const cost = totalCost(spendShown);
  fill(byId("list-figures"), figures([
    [`Cost, ${period.name}`, spendShown.length > 0 ? money(cost) : dollars(0)],
    ["Today", source.isLive && period.first !== today && dollarsOn(today, spend)],
    ["Sessions", exact(own)],
    ["Model calls", exact(cost.priced + cost.unpriced)],
    ["Calls with no price", cost.unpriced > 0 && exact(cost.unpriced), "warn"],
    ["Calls with no usage", cost.unmetered > 0 && exact(cost.unmetered), "warn"],
  ]));
  fill(byId("ranges"), periodLinks(source, range));
  fill(byId("splits"), [["", "Model"], ["project", "Project"]].map(([split, name]) => link({ split }, { "aria-current": split === place.split }, name)));
  byId("spend").hidden = !today;
  if (today) drawChart(chartDays(spend, today, range), spend, spendShown, (row) => row.name || (place.split ? "no project" : "unnamed model"));
  const canHideSide = own > 0 && !isFiltering();
  if (canHideSide && !list.showsSide) drawSessionRows(sessions.filter((summary) => !summary.is_side), own);
  else drawSessionRows(sessions, own + side);
  fill(byId("list-notes"),
    own + side === 0 && element("p", {}, emptyListNote(source, listing)),
    side > 0 && canHideSide && element("button", { type: "button", id: "side" },
      joined(`${list.showsSide ? "Hide" : "Show"} ${counted(side, "thread")} of Codex's own`, listing.side_cost.priced > 0 && money(listing.side_cost))),
    elsewhere > 0 && link({ days: "all", day: "" }, {}, `${counted(elsewhere, "session")} on other days`));
}

function dollarsOn(day, spend) {
  const rows = spend.filter((row) => row.day === day);
  return rows.length > 0 ? money(totalCost(rows)) : dollars(0);
}

function emptyListNote(source, listing) {
  if (!listing.is_empty) return isFiltering() ? "No session matches." : "No session in this time.";
  return source.isLive ? "No session yet. Run Codex, and it appears here." : "There is no session to show.";
}

// Running sessions come first, and go by their start, so that they do not swap places as they work.
function byRecency(a, b) {
  const [aRuns, bRuns] = [a, b].map(({ state }) => state === "running");
  return bRuns - aRuns || (aRuns ? b.from - a.from : (b.to ?? 0) - (a.to ?? 0));
}

const byCost = (a, b) => b.cost.usd - a.cost.usd;

const listChoices = (showsSide) => [place.days, place.day, place.order, place.problems, currentQuery(), showsSide];

// summaries are the first of so many sessions.
function drawSessionRows(summaries, count) {
  const byKey = new Map(summaries.map((summary) => [summary.key, summary]));
  const keys = summaries.toSorted(place.order === "cost" ? byCost : byRecency).map(({ key }) => key);
  const view = JSON.stringify(listChoices(list.showsSide));
  // Rows that someone is reading or pointing at keep their places, and new ones wait.
  const isInUse = list.keys.length > 0 && (byId("list").scrollTop > 0 || byId("sessions").matches(":hover"));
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

function sessionRow(summary, highestCost) {
  const { problems } = summary;
  const name = summary.title || `${summary.is_side ? "Codex's own thread" : "Session"} ${shortID(summary.key)}`;
  return link({ ...THE_LIST, session: summary.key }, { class: "session", "data-key": summary.key },
    stateMark(summary.state, worstTone(problems.map(({ tone }) => tone))),
    element("span", { class: classes("name", !summary.title && "untitled"), title: name }, name),
    element("span", "project", summary.project),
    element("span", "when", summary.state === "running" ? "running" : isTimed(summary) ? dateAndMinute(summary.to, summary.zone) : UNKNOWN),
    element("span", "time", isTimed(summary) && duration(summary.active_ms)),
    element("span", "agents", exact(summary.agents), element("span", {}, summary.agents === 1 ? " agent" : " agents")),
    element("span", "cost", money(summary.cost), meter(summary.cost.usd / highestCost, 1)),
    element("span", "problems", problems.map(({ tone, text }) => element("span", `note ${tone}`, text))));
}

function focusSession(direction) {
  const rows = [...byId("sessions").children];
  rows[Math.max(0, rows.indexOf(document.activeElement) + direction)]?.focus();
}

function listenToList() {
  const onClick = {
    more: () => (list.limit += PAGE_OF_SESSIONS),
    side: () => (list.showsSide = !list.showsSide),
    waiting: () => {
      list.view = "";
      byId("list").scrollTop = 0;
    },
  };
  byId("list").addEventListener("click", ({ target }) => {
    if (!Object.hasOwn(onClick, target.id)) return;
    onClick[target.id]();
    show();
    noteSpot();
  });
}
