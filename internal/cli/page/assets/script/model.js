// Adds to a session's data the references and sums that the views need.

function prepare(data) {
  const copy = (agent) => ({ ...agent, steps: agent.steps.map((step) => ({ ...step })) });
  const session = { ...data, agents: data.agents.map(copy) };
  if (place.sort) session.agents = dearestFirst(session.agents);
  const { agents } = session;
  session.agentsById = new Map(agents.map((agent) => [agent.id, agent]));
  const ancestors = [];
  agents.forEach((agent, index) => {
    ancestors[agent.level] = agent;
    prepareAgent(agent, index, ancestors[agent.level - 1]);
  });
  for (const agent of agents.toReversed()) {
    if (!agent.parent) continue;
    agent.parent.below += agent.below + 1;
    agent.parent.problemsBelow += agent.problemsBelow + (agent.tone ? 1 : 0);
    agent.parent.toneBelow = worstTone([agent.parent.toneBelow, agent.toneBelow, agent.tone]);
  }
  session.delegations = agents.flatMap((agent) => agent.steps.map((step) => connect(session, agent, step))).filter(Boolean);
  session.most = {
    time: most(agents, (agent) => agent.active_ms),
    cost: most(agents, (agent) => agent.cost.usd),
  };
  return session;
}

// Sorts siblings by their cost with descendants. Each agent stays before those below it.
function dearestFirst(agents) {
  const below = [[]];
  const branches = agents.map((agent) => ({ agent, children: [] }));
  for (const branch of branches) {
    below[branch.agent.level].push(branch);
    below[branch.agent.level + 1] = branch.children;
  }
  const sorted = [];
  for (const due = [{ children: below[0] }]; due.length > 0; ) {
    const { agent, children } = due.pop();
    if (agent) sorted.push(agent);
    for (const child of children.toSorted((a, b) => byCost(a.agent.total, b.agent.total)).reverse()) due.push(child);
  }
  return sorted;
}

// How far a later record may move the time in a step's ID.
const STEP_DRIFT_MS = 2000;

// A link outlasts a change of its step's time, and the coming of its turn's ID. It never leads to one of several.
function findStep({ steps, stepsById }, id) {
  const [, name, time] = /^(.*)@(\d+)$/.exec(id) ?? [];
  const only = (candidates) => (candidates.length === 1 ? candidates[0] : undefined);
  const isNear = (from, to) => time >= from - STEP_DRIFT_MS && time <= to + STEP_DRIFT_MS;
  if (stepsById.has(id) || !name) return stepsById.get(id);
  if (name === "turn.") {
    const turns = steps.filter(({ kind }) => kind === "turn");
    return only(turns.filter(({ from, to }) => time >= from && time <= to)) ?? only(turns.filter(({ from }) => isNear(from, from)));
  }
  return only(steps.filter((step) => step.id.startsWith(`${name}@`) && (step.kind === "turn" || isNear(step.from, step.to))));
}

function prepareAgent(agent, index, parent) {
  Object.assign(agent, {
    index, parent, below: 0, problemsBelow: 0, toneBelow: "",
    tone: worstTone(agent.problems.map(({ tone }) => tone)),
    shortLabel: shortLabel(agent, parent),
    stepsById: new Map(agent.steps.map((step) => [step.id, step])),
    lane: layOutLane(agent.steps),
    turns: groupByTurn(agent),
    modelCalls: agent.steps.filter((step) => step.kind === "model"),
    // contexts are the model calls whose context is known, in order.
    contexts: agent.steps.filter((step) => step.context).sort((a, b) => a.to - b.to),
    dearestOutputs: dearestOutputs(agent.steps),
  });
  agent.retried = agent.modelCalls.filter((call) => call.remark).length;
}

// A turn's key stays the same when its ID comes late.
const newTurn = (agent, step) => ({ key: `${step?.number ?? 0} ${agent.id}`, step, calls: [] });

// Steps come with each turn before its calls. Calls in no known turn come last, and get a turn that has no step.
function groupByTurn(agent) {
  const turns = [];
  for (const step of agent.steps) {
    const isTurn = step.kind === "turn";
    const isFirstLoose = !isTurn && step.depth === 0 && turns.at(-1)?.step !== null;
    if (isTurn || isFirstLoose) turns.push(newTurn(agent, isTurn ? step : null));
    step.turn = turns.at(-1);
    if (!isTurn) step.turn.calls.push(step);
  }
  return turns;
}

// A row's place in the tree tells its parent's path. An agent with no name goes by its ID.
function shortLabel({ id, label }, parent) {
  const path = `${parent?.label}/`;
  if (label === id) return shortID(id);
  return label.startsWith(path) ? label.slice(path.length) : label;
}

// Returns the delegation in which the step takes part: a call of one agent that set another to work.
function connect({ agentsById }, agent, step) {
  step.child = agentsById.get(step.child_id);
  step.sender = agentsById.get(step.sender_id);
  if (step.child?.parent === agent) {
    step.child.spawn = step;
    return { kind: "spawn", sender: agent, call: step, receiver: step.child, work: step.child };
  }
  step.senderCall = step.sender?.stepsById.get(step.sender_step);
  if (!step.senderCall) return null;
  step.senderCall.started = { agent, turn: step };
  return { kind: "followup", sender: step.sender, call: step.senderCall, receiver: agent, work: step };
}

const KIND_NAMES = { turn: "Turn", model: "Model call", tool: "Tool call", spawn: "Spawn", wait: "Wait" };

// A turn is named by its prompt and a call by its command, where the transcript is at hand.
function stepName(agent, step) {
  const name = conversationOf(agent)?.names[step.id];
  if (name) return name;
  if (step.kind !== "turn") return step.name || KIND_NAMES[step.kind];
  return step.sender_id ? `Follow-up from ${step.sender?.shortLabel ?? step.sender_id}` : `Turn ${step.number}`;
}

// What is out of the ordinary about a step.
function stepRemarks(step) {
  const outcome = step.outcome !== "completed" && step.outcome;
  return joined(outcome, step.cause !== outcome && step.cause, step.remark, step.background && "background");
}

const isToolCall = ({ kind }) => kind !== "turn" && kind !== "model";
const turnLabel = ({ turn }) => turn.step && `turn ${turn.step.number}`;
const receiverOf = (step) => step.child ?? step.started?.agent;

// A call may first wait, behind others or for a decision, and only then run.
const waitOf = ({ queued_ms = 0, approval_ms = 0 }) => queued_ms + approval_ms;
const runningTime = (step) => (isTimed(step) ? duration(step.to - step.from - waitOf(step)) : "");

const DECIDERS = { user: "a person", reviewer: "the reviewer" };

function waitLabel({ queued_ms, approval_ms, decided_by }) {
  return joined(
    queued_ms && `${duration(queued_ms)} behind other calls`,
    approval_ms && `${duration(approval_ms)} for ${DECIDERS[decided_by] ?? "approval"}`);
}
