// Loads what the place names, draws it, and keeps a live page up to date.

const MIN_POLL_MS = 1000;
// While updates are slow, the page waits this many times as long as one takes, so that it never keeps a core busy.
const POLL_PATIENCE = 5;
// An answer that is this late is no longer live.
const LATE_MS = 4000;

const app = {
  source: null,
  // tree is the session that `loaded` names, if there is one, and listing the answer to its question. terms are the words of that.
  loaded: { session: "", question: null, isStale: false }, loading: null, tree: null, listing: null, terms: [],
  // drawn is the place that the page shows. It lags behind `place` while that loads.
  drawn: {},
  // liveUntil is when the next answer is overdue. It is 0 before the first.
  trouble: "", liveUntil: 0,
};

const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));

// Returns what the place asks about all sessions, in JSON, or "" for nothing.
function currentQuestion() {
  if (place.session && !isFiltering()) return "";
  const choices = place.session ? otherSessionsQuestion() : listQuestion(app.source);
  return JSON.stringify({ ...choices, words: currentQuery().split(" ").filter(Boolean), problems: Boolean(place.problems) });
}

const isCurrent = ({ session, question }) => session === place.session && question === currentQuestion();

function showFilters() {
  if (byId("search").value !== place.find) byId("search").value = place.find;
  byId("problems").checked = Boolean(place.problems);
}

function show() {
  showFilters();
  if (isCurrent(app.loaded)) draw();
  else load().catch(report);
}

// Of loads that overlap, only the last counts.
async function load() {
  if (!app.source.isReady) return;
  const wanted = (app.loading = { session: place.session, question: currentQuestion() });
  const withSession = wanted.session !== app.loaded.session || app.loaded.isStale;
  const [data, listing] = await Promise.all([
    withSession && wanted.session && app.source.session(wanted.session),
    wanted.question && app.source.list(JSON.parse(wanted.question)),
  ]);
  if (wanted !== app.loading || !isCurrent(wanted)) return;
  if (data && app.tree && wanted.session === app.loaded.session) updateTree(app.tree, data);
  else if (withSession) app.tree = data ? new Tree(data) : null;
  Object.assign(app, { loaded: wanted, listing, terms: listing.terms ?? [], trouble: "" });
  draw();
}

// The plan's reading is not shown while it cannot be renewed, as its window may end.
function drawLiveness() {
  const isLive = !app.trouble && Date.now() < app.liveUntil;
  const text = isLive ? app.source.plan.join("\n") : "";
  if (byId("plan").textContent !== text) byId("plan").textContent = text;
  const state = isLive ? "Live" : app.trouble || app.liveUntil ? "Paused" : "Loading…";
  fill(byId("live"), app.source.isLive && element("span", isLive ? "good" : "warn", state));
}

// The source's own errors are plain ones. Any other is a fault of the page.
function report(error) {
  if (error.name !== "Error") reportError(error);
  app.trouble = error.message;
  drawFrame();
}

// The page never shows another session than the one that the address names.
function drawFrame() {
  const tree = place.session === app.loaded.session && app.tree;
  byId("session").hidden = !tree;
  byId("list").hidden = Boolean(place.session) || !app.listing;
  drawLiveness();
  byId("home").href = addressOf(THE_LIST);
  fill(byId("trouble"), app.trouble || (tree ? tree.missing : place.session && `There is no session ${place.session} here.`));
  document.title = printable(joined(tree && sessionName(tree.session.summary), "Codex agents"));
}

function draw() {
  if (!app.source.isReady || !isCurrent(app.loaded)) return;
  const { tree, drawn } = app;
  const changed = (...fields) => fields.some((field) => place[field] !== drawn[field]);
  app.drawn = place;
  if (changed("sort")) tree?.load(tree.data);
  if (changed("find", "problems")) tree?.folded.clear();
  tree?.select();
  tree?.unfoldToSelection();
  tree?.layOut();
  drawFrame();
  const drawView = () => (tree ? drawSession(app) : place.session || drawList(app));
  if (!changed("session")) drawView();
  else if (!restoreSpot(drawView)) byId(tree ? "scroller" : "list").scrollTop = 0;
  if (tree && changed("session")) byId("scroller").focus({ preventScroll: true });
  if (tree && changed("session", "agent", "step", "find", "problems", "sort")) revealSelection(tree);
}

async function update() {
  const changed = await app.source.refresh(place.session);
  app.loaded.isStale ||= changed.session;
  if (changed.any || app.trouble) await load();
}

async function follow() {
  setInterval(drawLiveness, MIN_POLL_MS);
  for (let before = 0; ; ) {
    const start = performance.now();
    const isAnswered = !document.hidden && (await update().then(() => true, report));
    const took = performance.now() - start;
    const pause = Math.max(MIN_POLL_MS, POLL_PATIENCE * Math.min(before, took));
    if (isAnswered) app.liveUntil = Date.now() + pause + Math.min(before, took) + LATE_MS;
    drawLiveness();
    await sleep(pause);
    before = took;
  }
}

// A filter that takes in more keeps the selection. Any other selects its first match.
function listenToFilters() {
  const refilter = (change, takesMore) => go({ ...change, ...(takesMore && app.tree?.agent ? placeOf(app.tree.agent, app.tree.step) : { agent: "", step: "" }) });
  byId("search").addEventListener("input", ({ target }) => refilter({ find: target.value }, place.find.startsWith(target.value)));
  byId("problems").addEventListener("change", ({ target }) => refilter({ problems: target.checked ? "1" : "" }, !target.checked));
}
