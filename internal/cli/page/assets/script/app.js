// Loads what the place names, and draws it.

const app = {
  source: null,
  // tree is the session that `loaded` names, if there is one, and listing the answer to its question. terms are the words of that.
  loaded: { session: "", question: null, isStale: false }, loading: null, tree: null, listing: null, terms: [],
  // drawn is the place that the page shows. It lags behind `place` while that loads.
  drawn: {},
  // trouble says why the last read failed.
  trouble: "",
};

const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));

const isCurrent = ({ session, question }) => session === place.session && question === currentQuestion();

function show() {
  showFilters();
  if (isCurrent(app.loaded)) draw();
  else load().catch(report);
  markBusy();
}

// Tells a screen reader, the pointer and the tests that what was asked for is still on its way. An update does not count.
function markBusy() {
  const isWaiting = !isCurrent(app.loaded) || readings.conversation.isDue || readings.item.isDue;
  document.body.ariaBusy = String(isWaiting && !app.trouble);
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

// The page never shows another session than the one that the address names.
function drawFrame() {
  const tree = place.session === app.loaded.session && app.tree;
  byId("session").hidden = !tree;
  byId("list").hidden = Boolean(place.session) || !app.listing;
  drawHeader();
  byId("home").href = addressOf(THE_LIST);
  fill(byId("trouble"), app.trouble || (tree ? tree.missing : place.session && `There is no session ${place.session} here.`));
  document.title = printable(joined(tree && sessionName(tree.session.summary), "Codex agents"));
}

function draw() {
  if (!app.source.isReady || !isCurrent(app.loaded)) return;
  const { tree, drawn } = app;
  const focused = document.activeElement;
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
  if (tree && changed("session", "agent", "step", "find", "problems", "sort")) revealSelection(tree);
  if (tree && changed("session")) focusSessionView();
  else if (tree) keepFocusInSession(focused, changed("agent", "step"));
  markBusy();
}
