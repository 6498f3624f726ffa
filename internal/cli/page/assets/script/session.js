// The view of one session.

const MAX_OTHER_SESSIONS = 3;

const sessionName = ({ title, project, key }) => title || project || `Session ${shortID(key)}`;

function drawSession({ tree, source, listing }) {
  const { summary, agents, notes = [] } = tree.session;
  fill(byId("session-name"), sessionName(summary));
  fill(byId("session-facts"), joined(summary.title && summary.project, isTimed(summary) && dateAndMinute(summary.from, summary.zone)), copyable(summary.key));
  const tokens = sum(agents, (agent) => tokensOf(agent.usage));
  const failed = agents.filter((agent) => agent.state === "failed").length;
  fill(byId("session-figures"), figures([
    ["Running", summary.state === "running" && exact(agents.filter((agent) => agent.state === "running").length), "running"],
    ["Failed", failed > 0 && exact(failed), "bad"],
    ["Agents", summary.agents > 0 && exact(summary.agents)],
    ["Time", tree.scale && duration(summary.active_ms)],
    ["Tokens", tokens > 0 && compact(tokens)],
    ["Cost", tokens > 0 && money(summary.cost)],
  ]));
  // In a live page the bars are there from the start, so that a first child moves nothing.
  byId("leaders").hidden = !tree.scale || (agents.length === 1 && !source.isLive);
  byId("zoom").hidden = byId("legend").hidden = !tree.scale;
  fill(byId("matches"), isFiltering() && matchesLine(tree, listing));
  fill(byId("notes"), [...notes, timelineNote(tree.scale)].map((note) => note && element("p", {}, note)));
  fill(byId("sort-cost"), link({ sort: place.sort ? "" : "cost" }, { "aria-current": Boolean(place.sort) }, "Cost"));
  drawLeaders(tree);
  drawLanes(tree);
  drawDetails(tree);
  drawSteps(tree);
  drawTranscript();
}

function timelineNote(scale) {
  if (!scale) return "There is no timeline, because the input has no times. Hook payloads carry none; Codex's logs and spans do.";
  return scale.periods.length > 1 && "Hatched bands are pauses in which no agent worked. They are not to scale.";
}

// Outside the list, only the other sessions that match are asked for.
const otherSessionsQuestion = () => ({ first: "", last: "", chart_from: "", except: place.session, rows: MAX_OTHER_SESSIONS });

function matchesLine({ matches }, { sessions, own, side }) {
  const others = own + side;
  return [
    element("span", {}, `${matches.length > 0 ? counted(matches.length, "agent") : "No agent"} found here.`),
    others > 0 ? link({ ...THE_LIST, day: "", days: "all" }, {}, `${counted(others, "other session")}:`) : element("span", {}, "No other session matches."),
    ...sessions.toSorted(byRecency).slice(0, MAX_OTHER_SESSIONS).map((summary) => link({ ...THE_LIST, session: summary.key }, { class: "other" }, sessionName(summary))),
  ];
}

// Brings a new selection into view.
function revealSelection(tree) {
  const { agent, step, scale } = tree;
  if (!agent) return;
  if (step && isTimed(step)) scale.reveal(step);
  scrollToShow(byId("scroller"), agent.row.top, agent.row.bottom);
  const item = byId("steps").querySelector("[aria-current=true]");
  if (item) scrollToShow(item.parentNode, item.offsetTop, item.offsetTop + item.offsetHeight);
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
