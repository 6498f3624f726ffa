// An open turn: what it paid for, and its messages and calls in order. The selected one is open too.

// A call's line has the size of its output, and its wait, from these on.
const NOTABLE_OUTPUT_TOKENS = 1000;
const NOTABLE_WAIT_MS = 1000;

const isMessageID = (id) => id.startsWith("entry.");
const isCallEntry = ({ kind }) => kind === "command" || kind === "call";

// Codex writes some messages twice, up to this far apart, and a search may find either.
const MESSAGE_DRIFT_MS = 50;

// A link names a message by its time. A call that only the transcript has is a message too, although a search links to it as to a call.
function findMessage(agent, id) {
  const messages = conversationOf(agent)?.messages ?? [];
  const [, kind, time] = /^(entry|call)\..*@(\d+)$/.exec(id) ?? [];
  const isNear = (message) => isCallEntry(message) === (kind === "call") && Math.abs(message.from - time) <= MESSAGE_DRIFT_MS;
  return messages.find((message) => message.id === id) ?? messages.find(isNear);
}

// A message is in the turn of a step, or else with the calls that are in none.
function turnOfMessage(agent, message) {
  return message.turn ? findStep(agent, message.turn)?.turn : agent.turns.find(({ step }) => !step);
}

function addTurnForLooseMessages(agent) {
  const hasSome = conversationOf(agent)?.byTurn.has("");
  if (hasSome && agent.turns.at(-1)?.step !== null) agent.turns.push(newTurn(agent, null));
}

function conversation(tree, turn) {
  const { agent } = tree;
  const items = itemsOf(agent, turn);
  const list = { key: `items ${turn.key}`, items, current: items.findIndex(({ id }) => id === tree.selectedID), noun: "step" };
  return element("div", "conversation",
    turn.step && aboutTurn(tree, turn.step),
    stretchOf(tree, list, (item) => (isMessageID(item.id) ? messageItem(tree, item) : callItem(tree, item))),
    element("div", { class: "turn-id", "data-key": "id" }, facts([["Turn ID", copyable(turn.step?.turn_id)]])));
}

// Each message comes before the call that it names. The calls may be newer than the messages.
function itemsOf(agent, turn) {
  const messages = conversationOf(agent)?.byTurn.get(turn.step?.id ?? "") ?? [];
  const before = Map.groupBy(messages, (message) => agent.stepsById.get(message.before));
  return [...turn.calls.flatMap((call) => [...(before.get(call) ?? []), call]), ...(before.get(undefined) ?? [])];
}

function aboutTurn({ agent, session }, step) {
  const started = (step.started_turns ?? []).map(({ agent: id, step: turn, cost }) =>
    link({ agent: id, step: turn }, {}, `${session.agentsById.get(id).shortLabel} `, element("b", {}, money(cost))));
  return element("div", { class: "about-turn", "data-key": "about" },
    facts([["Sent by", linkTo(step.sender, step.senderCall)]]),
    started.length > 0 && element("div", "paid", element("h4", {}, "Subagents"),
      element("div", "started", started, step.more_started && element("small", {}, `and ${exact(step.more_started)} more`))),
    turnCost(agent, step));
}

// Every item has a line with its time, which opens and closes its body.
function itemSection({ selectedID, session }, item, className, cells, body) {
  const isOpen = item.id === selectedID;
  const line = element("button", {
    type: "button", class: classes("line item-line", className), "data-key": item.id, "aria-expanded": isOpen, "aria-current": isOpen,
  }, element("time", {}, isTimed(item) && clockTime(item.from, session.summary.zone)), cells);
  return element("div", { class: classes("item", item.depth > 1 && "in-script"), "data-key": item.id }, line, body(isOpen));
}

function callItem(tree, step) {
  const { agent, session } = tree;
  const className = classes(step.kind, step.tone, step.is_script && "script", step.started && "spawn",
    stepMatches(agent, step) && "match");
  const receiver = receiverOf(step);
  const name = stepName(agent, step);
  const arrow = receiver && !name.endsWith(` ${receiver.shortLabel}`) && ` → ${receiver.shortLabel}`;
  const cells = [
    element("span", "name", name, arrow),
    stepRemarks(step) && element("span", "note", stepRemarks(step)),
    step.miss && element("span", "note miss", "cache miss"),
    step.is_compacted && element("span", "note compaction", "after a compaction"),
    element("small", {}, joined(callFigure(step), waitOf(step) >= NOTABLE_WAIT_MS && `waited ${duration(waitOf(step))}`, runningTime(step))),
  ];
  return itemSection(tree, step, className, cells, (isOpen) => isOpen && element("div", "body",
    callout("", step.background && "It summarises an old session, and is not counted as this agent's work."),
    stepFacts(agent, step, session.summary.zone),
    isToolCall(step) && wholeContent(step.id)));
}

function callFigure({ usage, cost, output }) {
  if (usage) return joined(`read ${compact(usage.input)}`, cost?.priced > 0 && money(cost, fineDollars));
  return output?.tokens >= NOTABLE_OUTPUT_TOKENS && `${outputTokens(output)} tokens`;
}

// The start of a message is always shown. A call that only the transcript has is a line like any other.
function messageItem(tree, message) {
  const tone = message.went_wrong && "bad";
  if (isCallEntry(message)) {
    const body = (isOpen) => isOpen && element("div", "body", wholeContent(message.id));
    return itemSection(tree, message, classes("tool", tone), element("span", "name", message.text), body);
  }
  const cells = [element("span", "name", message.heading), message.is_cut && element("small", "all", "Show all")];
  const start = () => preformatted({ class: message.kind }, message.text + (message.is_cut ? " …" : ""));
  const body = (isOpen) => element("div", `said ${message.kind}`, isOpen && message.is_cut ? wholeContent(message.id) : start());
  return itemSection(tree, message, classes("message", !message.is_cut && message.kind, tone), cells, body);
}

function toggleItem({ agent, selectedID }, id) {
  go({ agent: agent.id, step: id === selectedID ? "" : id });
}
