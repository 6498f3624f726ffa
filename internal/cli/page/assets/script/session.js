// The view of one session.

const MAX_OTHER_SESSIONS = 3;
// With more agents than this, bars name those that took the most.
const AGENTS_AT_A_GLANCE = 15;

const sessionName = ({ title, project, key }) => title || project || `Session ${shortID(key)}`;

// Below this width the page is one column. session.css has the same.
const oneColumn = matchMedia("(max-width: 1000px)");

function drawSession({ tree, listing }) {
  const { summary, agents } = tree.session;
  loadContent(tree);
  const isNew = !tree.listed;
  if (isNew) byId("session").scrollTop = byId("overview").scrollTop = 0;
  keepingPlace(tree, () => {
    drawSessionHeading(summary, agents);
    fill(byId("matches"), isFiltering() && matchesLine(tree, listing));
    drawAgents(tree);
    drawCost(tree);
    drawAbout(tree);
    drawTurns(tree);
  });
}

function drawSessionHeading(summary, agents) {
  fill(byId("session-name"), sessionName(summary));
  const started = isTimed(summary) && dateAndMinute(summary.from, summary.zone);
  fill(byId("session-facts"), joined(summary.title && summary.project, started), copyable(summary.key));
  const tokens = sum(agents, (agent) => tokensOf(agent.usage));
  const inState = (state) => agents.filter((agent) => agent.state === state).length;
  fill(byId("session-figures"), figures([
    ["Running", summary.state === "running" && exact(inState("running")), "running"],
    ["Failed", inState("failed") > 0 && exact(inState("failed")), "bad"],
    ["Time", isTimed(summary) && duration(summary.active_ms)],
    ["Tokens", tokens > 0 && compact(tokens)],
    ["Cost", tokens > 0 && money(summary.cost)],
  ]));
}

function drawAgents(tree) {
  const { agents } = tree.session;
  const hasSeveral = agents.length > 1;
  // The timeline opens by itself once there is a tree to see. After that it is the reader's to close.
  if (tree.hadSeveral !== hasSeveral) byId("agents").open = hasSeveral;
  tree.hadSeveral = hasSeveral;
  fill(byId("agents-name"), hasSeveral ? counted(agents.length, "agent") : "Timeline");
  byId("leaders").hidden = !tree.scale || agents.length <= AGENTS_AT_A_GLANCE;
  byId("toolbar").hidden = !tree.scale;
  byId("timeline-note").hidden = Boolean(tree.scale);
  fill(byId("sort-cost"), link({ sort: place.sort ? "" : "cost" }, { "aria-current": Boolean(place.sort) }, "Cost"));
  drawLeaders(tree);
  drawLanes(tree);
}

function focusSessionView() {
  byId(byId("agents").open ? "scroller" : "reader").focus({ preventScroll: true });
}

// From a link or from the turns, the focus goes to the line that was chosen. It goes there too if what had it is gone.
function keepFocusInSession(focused, hasNewSelection) {
  const line = selectedLine();
  const isGone = !focused.isConnected;
  const follows = isGone || (hasNewSelection && focused.matches("a, #turns *"));
  if (follows && line) line.focus({ preventScroll: true });
  else if (isGone) focusSessionView();
  // A turn that has moved in the order has lost the focus.
  else if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

// Outside the list, only the other sessions that match are asked for.
const otherSessionsQuestion = () => ({ except: place.session, rows: MAX_OTHER_SESSIONS });

function matchesLine({ matches }, { sessions, own, side }) {
  const others = own + side;
  return [
    element("span", {}, `${matches.length > 0 ? counted(matches.length, "agent") : "No agent"} found here.`),
    others > 0 ? link({ ...THE_LIST, ...EVERY_SESSION }, {}, `${counted(others, "other session")}:`) : element("span", {}, "No other session matches."),
    ...sessions.toSorted(byRecency).slice(0, MAX_OTHER_SESSIONS).map((summary) => link(placeOfRow(summary), { class: "other" }, sessionName(summary))),
  ];
}

// Brings a new selection into view.
function revealSelection(tree) {
  const { agent, step, scale } = tree;
  if (!agent) return;
  if (step && isTimed(step)) scale.reveal(step);
  scrollToShow(byId("scroller"), agent.row.top, agent.row.bottom);
  revealLine();
  drawLanes(tree);
}

// What is partly in view stays put: it may be under the pointer.
function scrollToShow(scroller, top, bottom) {
  const margin = Math.min(bottom - top, 10);
  if (bottom - margin < scroller.scrollTop) scroller.scrollTop = top;
  else if (top + margin > scroller.scrollTop + scroller.clientHeight) scroller.scrollTop = Math.min(top, bottom - scroller.clientHeight);
}

// Takes newer data, and keeps the selected row, or else the first in view, where it is.
function updateTree(tree, data) {
  const scroller = byId("scroller");
  const inView = tree.rowsBetween(scroller.scrollTop, scroller.scrollTop + scroller.clientHeight);
  const before = inView.includes(tree.agent) ? tree.agent : inView[0];
  tree.load(data);
  tree.select();
  tree.layOut();
  const after = tree.session.agentsById.get(before?.id);
  byId("canvas").style.height = `${tree.height}px`;
  if (after?.row) scroller.scrollTop += after.row.top - before.row.top;
}
