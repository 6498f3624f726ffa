// The open session: which rows it has, where they are, and what is selected.

// In a narrow window a row's lane goes below its name.
const narrowWindow = matchMedia("(max-width: 700px)");
const NARROW_HEADING = 26;

class Tree {
  folded = new Set();
  rows = [];
  // unfolded says of a turn, by its key, whether the reader has opened or closed it.
  unfolded = new Map();
  // stretches has the part of each long list that is drawn.
  stretches = new Map();
  // These are what the last drawing was for, so that a change is acted on once.
  listed = "";
  hadSeveral = null;
  hadOneColumn = null;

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
    // With no match, the turns of the first agent are still there to read.
    this.agent = named ?? this.matches[0] ?? this.session.agents[0];
    this.step = named ? findStep(named, place.step) : this.matches[0] && bestMatch(this.agent);
    // A message is no step, and only the transcript has it.
    this.message = named && !this.step ? findMessage(named, place.step) : undefined;
    if (this.agent) addTurnForLooseMessages(this.agent);
  }

  // Says what the place names and the session lacks, if anything.
  get missing() {
    if (!place.agent) return "";
    if (this.agent?.id !== place.agent) return `This session has no agent ${place.agent}.`;
    const lacksStep = place.step && !this.selectedID && !awaitsConversation(this.agent);
    return lacksStep ? "The step that this link names is not on the page." : "";
  }

  unfoldToSelection() {
    for (let above = this.agent?.parent; above; above = above.parent) this.folded.delete(above.id);
    const turn = this.selectedTurn;
    if (turn) this.unfolded.set(turn.key, true);
    // An agent's only turn opens by itself, and so does one that is running. They stay open when the next begins.
    const turns = this.agent?.turns ?? [];
    const obvious = turns.length === 1 ? turns[0] : this.runningTurn;
    if (obvious && !this.unfolded.has(obvious.key)) this.unfolded.set(obvious.key, true);
  }

  get runningTurn() { return this.agent?.turns.findLast(({ step }) => step?.outcome === "running"); }
  get selectedID() { return (this.step ?? this.message)?.id; }
  get selectedTurn() { return this.message ? turnOfMessage(this.agent, this.message) : this.step?.turn; }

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
