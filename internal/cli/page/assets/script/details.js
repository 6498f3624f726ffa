// The facts about the selected agent, and about a step.

const TOKEN_KINDS = [
  ["Input", "input"], ["Cached", "cached", "part"], ["Cache write", "cache_write", "part"],
  ["Output", "output"], ["Reasoning", "reasoning", "part"],
];

const linkTo = (agent, step) => agent && link(placeOf(agent, step), {}, agent.label);
const facts = (pairs) => element("dl", "facts", figures(pairs));
const callout = (tone, text) => text && element("p", classes("callout", tone), text);

// What tells the agent from others is in sight, and the rest is folded away.
function drawAbout({ agent, session }) {
  byId("about").hidden = !agent;
  if (!agent) return;
  const count = (n, noun) => n > 0 && counted(n, noun);
  const turns = agent.turns.filter(({ step }) => step).length;
  const toolCalls = agent.steps.length - turns - agent.modelCalls.length;
  const counts = joined(count(turns, "turn"), count(toolCalls, "tool call")) || "No turns are known";
  const isCutShort = agent.state === "interrupted" || agent.state === "incomplete";
  const hasName = session.agents.length > 1 || agent.is_side;
  fill(byId("agent-name"), element("div", {},
    element("h2", {}, hasName ? agent.label : counts),
    element("small", {}, joined(hasName && counts, modelLabel(agent), agent.doing, isCutShort && `last turn ${agent.state}`))));
  fill(byId("agent-facts"), usageTable(agent), agentFacts(agent, session.summary.zone));

  const problems = agent.problems.filter(({ tone, text }) => tone && !(isCutShort && text === agent.state)).map(({ text }) => text);
  fill(byId("agent-notes"),
    facts([[agent.is_side ? "Serves" : "Parent", linkTo(agent.parent, agent.spawn)], ["Spawn call", copyable(agent.spawn_call_id)]]),
    callout(agent.tone, joined(agent.state === "failed" && agent.cause && agent.state, ...problems)),
    callout("", agent.explanation),
    callout("warn", !conversationOf(agent) && readings.conversation.error?.message),
    (conversationOf(agent)?.notes ?? []).map((note) => callout("", note)));
}

function agentFacts(agent, zone) {
  const changes = conversationOf(agent)?.changes ?? [];
  const waited = joined(
    agent.approval_wait_ms && `${duration(agent.approval_wait_ms)} for decisions`,
    agent.timed_out_waits && `${counted(agent.timed_out_waits, "wait")} timed out`);
  return facts([
    ["State", joined(agent.state, ...agent.problems.filter(({ tone }) => !tone).map(({ text }) => text))],
    ["Role", agent.role],
    ["Model calls", agent.modelCalls.length > 0 && exact(agent.modelCalls.length)],
    ["Waited", waited],
    ["Codex says", agent.reported_usd !== undefined && `${dollars(agent.reported_usd)}, its own estimate`],
    ["Warm-up", agent.warmup_tokens && `${exact(agent.warmup_tokens)} tokens, not counted`],
    ["Started", isTimed(agent) && dateAndSecond(agent.from, zone)],
    ["Linked by", agent.evidence],
    ["Thread ID", copyable(agent.id)],
    ["Patched files", changes.length > 0 && preformatted({}, changes.join("\n"))],
  ]);
}

function usageTable(agent) {
  const columns = agent.below > 0 ? [agent, agent.total] : [agent];
  const line = (name, value, className) => element("tr", { class: className },
    element("th", {}, name), columns.map((column) => element("td", {}, value(column))));
  const hasUsage = tokensOf(agent.total.usage) > 0;
  const lines = [
    hasUsage && line("Cost", ({ cost }) => money(cost), "lead"),
    isTimed(agent) && line("Time in turns", ({ active_ms }) => duration(active_ms), "lead"),
    ...TOKEN_KINDS.filter(([, key]) => agent.total.usage?.[key] > 0)
      .map(([name, key, className]) => line(name, ({ usage }) => (usage ? exact(usage[key]) : UNKNOWN), className)),
  ].filter(Boolean);
  const heading = agent.below > 0 && element("tr", {},
    element("td"), element("th", {}, "Own"), element("th", {}, `With ${exact(agent.below)} below`));
  return lines.length > 0 && element("table", {}, heading, lines);
}

function stepFacts(agent, step, zone) {
  const { usage, output, miss } = step;
  const script = agent.stepsById.get(step.script);
  const part = (count, name) => count > 0 && `${exact(count)} ${name}`;
  const child = linkTo(step.child) || { failed: "none: the spawn was refused", unlinked: "not proven" }[step.spawn_status];
  return facts([
    ["Outcome", stepRemarks(step)],
    ["Output cost", output && outputStory(output, agent)],
    ["Cache miss", miss && missStory(step)],
    ["Task for", linkTo(step.started?.agent, step.started?.turn)],
    ["Child", child],
    ["Called by", script && link(placeOf(agent, script), {}, `the script ${script.name ?? ""}`)],
    ["Decision", step.decided_by ? `${step.decision} by ${DECIDERS[step.decided_by]}` : step.decision],
    ["Waited", waitLabel(step)],
    ["Ran", waitOf(step) > 0 && runningTime(step)],
    ["Started", isTimed(step) && dateAndSecond(step.from, zone)],
    ["Effort", step.effort],
    ["Tier", step.tier],
    ["Tokens", step.kind === "model" && !usage && "unknown"],
    ["Input", usage && joined(exact(usage.input), part(usage.cached, "cached"), part(usage.cache_write, "written to cache"))],
    ["Output", usage && joined(exact(usage.output), part(usage.reasoning, "reasoning"))],
    ["Tool", isToolCall(step) && step.name],
    ["Call ID", copyable(step.call_id)],
  ]);
}
