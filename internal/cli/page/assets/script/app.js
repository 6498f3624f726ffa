// Loads what the place names, draws it, and keeps a live page up to date.

const MIN_POLL_MS = 1000;
// While updates are slow, the page waits this many times as long as one takes, so that it never keeps a core busy.
const POLL_PATIENCE = 5;

const app = {
  source: null,
  // tree is the session that `loaded` names, if there is one. found has the sessions that mention its query.
  loaded: { session: "", query: "", isStale: false }, loading: null, tree: null, found: new Set(),
  // drawn is the place that the page shows. It lags behind `place` while that loads.
  drawn: {},
  trouble: "",
};

const isCurrent = ({ session, query }) => session === place.session && query === currentQuery();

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
  const wanted = (app.loading = { session: place.session, query: currentQuery() });
  const withSession = wanted.session !== app.loaded.session || app.loaded.isStale;
  const [data, keys] = await Promise.all([
    withSession && wanted.session && app.source.session(wanted.session),
    wanted.query ? app.source.find(wanted.query) : [],
  ]);
  if (wanted !== app.loading || !isCurrent(wanted)) return;
  if (data && app.tree && wanted.session === app.loaded.session) updateTree(app.tree, data);
  else if (withSession) app.tree = data ? new Tree(data) : null;
  Object.assign(app, { loaded: wanted, found: new Set(keys), trouble: "" });
  draw();
}

// A reading is not shown while it cannot be renewed, as its window may end.
function drawPlan() {
  const text = app.trouble ? "" : app.source.plan.join("\n");
  if (byId("plan").textContent !== text) byId("plan").textContent = text;
}

function report({ message }) {
  app.trouble = message;
  drawFrame();
}

// The page never shows another session than the one that the address names.
function drawFrame() {
  const { source, trouble } = app;
  const tree = place.session === app.loaded.session && app.tree;
  byId("session").hidden = !tree;
  byId("list").hidden = Boolean(place.session);
  drawPlan();
  byId("home").href = addressOf(THE_LIST);
  fill(byId("trouble"), trouble || (place.session && !tree && `There is no session ${place.session} here.`));
  fill(byId("live"), source.isLive && element("span", trouble ? "warn" : "good", trouble ? "Paused" : "Live"));
  document.title = printable(joined(tree && sessionName(tree.session.summary), "Codex agents"));
}

function draw() {
  if (!isCurrent(app.loaded)) return;
  const { tree, drawn } = app;
  const changed = (...fields) => fields.some((field) => place[field] !== drawn[field]);
  app.drawn = place;
  drawFrame();
  if (!place.session) drawList(app);
  if (!tree) return;

  if (changed("find", "problems")) tree.folded.clear();
  tree.select();
  tree.unfoldToSelection();
  tree.layOut();
  drawSession(app);
  if (changed("session")) {
    byId("scroller").scrollTop = 0;
    byId("scroller").focus({ preventScroll: true });
  }
  if (changed("session", "agent", "step", "find", "problems")) revealSelection(tree);
}

async function update() {
  const changed = await app.source.refresh();
  drawPlan();
  app.loaded.isStale ||= changed?.some(({ key }) => key === app.loaded.session);
  if (changed || app.trouble) await load();
}

async function follow() {
  for (let before = 0; ; ) {
    const start = performance.now();
    if (!document.hidden) await update().catch(report);
    const took = performance.now() - start;
    await new Promise((resume) => setTimeout(resume, Math.max(MIN_POLL_MS, POLL_PATIENCE * Math.min(before, took))));
    before = took;
  }
}

function listenToFilters() {
  const refilter = (change) => go({ ...change, agent: "", step: "" });
  byId("search").addEventListener("input", ({ target }) => refilter({ find: target.value, day: "" }));
  byId("problems").addEventListener("change", ({ target }) => refilter({ problems: target.checked ? "1" : "" }));
}
