// The open session: which rows it has, where they are, and what is selected.

// In a narrow window a row's lane goes below its name.
const narrowWindow = matchMedia("(max-width: 700px)");
const NARROW_HEADING = 34;

class Tree {
  folded = new Set();
  rows = [];

  constructor(data) { this.load(data); }

  // Takes newer data for the same session.
  load(data) {
    this.data = data;
    this.session = prepare(data);
    const { agents, summary } = this.session;
    const starts = agents.filter(isTimed).map(({ from }) => ({ from, to: from }));
    const intervals = starts.concat(agents.flatMap((agent) => agent.lane.bars));
    this.scale = intervals.length > 0 ? new Scale(intervals, this.scale, summary.state === "running") : undefined;
  }

  // Selects what the place names, or else the first match.
  select() {
    this.matches = matchingAgents(this.session);
    const named = this.session.agentsById.get(place.agent);
    this.agent = named ?? this.matches[0];
    this.step = named ? findStep(named, place.step) : this.agent?.steps.find((step) => stepMatches(this.agent, step));
    this.missing = "";
    if (place.agent && !named) this.missing = `This session has no agent ${place.agent}.`;
    else if (named && place.step && !this.step) this.missing = "The step that this link names is not on the page.";
  }

  unfoldToSelection() {
    for (let above = this.agent?.parent; above; above = above.parent) this.folded.delete(above.id);
  }

  isFolded(agent) { return agent.below > 0 && this.folded.has(agent.id); }

  // The rows are the matches and the selected agent, with their ancestors.
  layOut() {
    const wanted = new Set();
    for (let agent of [...this.matches, this.agent]) {
      for (; agent && !wanted.has(agent); agent = agent.parent) wanted.add(agent);
    }
    const heading = narrowWindow.matches ? NARROW_HEADING : 0;
    this.rows = [];
    this.height = 0;
    for (const agent of this.session.agents) {
      const { parent } = agent;
      agent.row = undefined;
      if (!wanted.has(agent) || (parent && (!parent.row || this.isFolded(parent)))) continue;
      const top = this.height;
      this.height += heading + (heading && !this.scale ? LANE_PADDING : agent.lane.height);
      agent.row = { index: this.rows.push(agent) - 1, top, laneTop: top + heading, bottom: this.height };
    }
  }

  rowsBetween(top, bottom) { return this.rows.filter(({ row }) => row.bottom > top && row.top < bottom); }
}
