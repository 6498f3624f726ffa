// The panel that describes the selected agent, or its selected step.

const TOKEN_KINDS = [["Input", "input"], ["Cached", "cached", "part"], ["Cache write", "cache_write", "part"], ["Output", "output"], ["Reasoning", "reasoning", "part"]];

function drawDetails({ agent, step, scale, session: { summary: { zone } } }) {
  fill(byId("about"), agent && element("div", { "data-key": `${agent.id} ${step?.id}` }, step ? aboutStep(agent, step, scale, zone) : aboutAgent(agent, zone)));
}

const linkTo = (agent, step) => agent && link(placeOf(agent, step), {}, agent.label);
const facts = (pairs) => element("dl", "facts", figures(pairs));
const callout = (tone, text) => text && element("p", classes("callout", tone), text);

function aboutAgent(agent, zone) {
  return [
    element("h2", {}, agent.label),
    callout(agent.tone, joined(agent.state === "failed" && agent.cause && agent.state, ...agent.problems.map(({ text }) => text))),
    callout("", agent.explanation),
    facts([[agent.is_side ? "Serves" : "Parent", linkTo(agent.parent, agent.spawn)], ["Spawn call", copyable(agent.spawn_call_id)]]),
    usageTable(agent),
    facts([
      ["State", joined(agent.state, agent.doing)],
      ["Role", agent.role],
      ["Model", agent.model],
      ["Effort", agent.effort],
      ["Tier", agent.tier],
      ["Waited", joined(agent.approval_wait_ms && `${duration(agent.approval_wait_ms)} for decisions`,
        agent.timed_out_waits && `${counted(agent.timed_out_waits, "wait")} timed out`)],
      ["Codex says", agent.reported_usd !== undefined && `${dollars(agent.reported_usd)}, its own estimate`],
      ["Warm-up", agent.warmup_tokens && `${exact(agent.warmup_tokens)} tokens, not counted`],
      ["Started", isTimed(agent) && dateAndSecond(agent.from, zone)],
      ["Linked by", agent.evidence],
      ["Thread ID", copyable(agent.id)],
    ]),
  ];
}

function usageTable(agent) {
  const columns = agent.below > 0 ? [agent, agent.total] : [agent];
  const line = (name, value, className) => element("tr", { class: className }, element("th", {}, name), columns.map((column) => element("td", {}, value(column))));
  const hasUsage = tokensOf(agent.total.usage) > 0;
  const lines = [
    hasUsage && line("Cost", ({ cost }) => money(cost), "lead"),
    isTimed(agent) && line("Time in turns", ({ active_ms }) => duration(active_ms), "lead"),
    ...TOKEN_KINDS.filter(([, key]) => agent.total.usage?.[key] > 0)
      .map(([name, key, className]) => line(name, ({ usage }) => (usage ? exact(usage[key]) : UNKNOWN), className)),
  ].filter(Boolean);
  const heading = agent.below > 0 && element("tr", {}, element("td"), element("th", {}, "Own"), element("th", {}, `With ${exact(agent.below)} below`));
  return lines.length > 0 && element("table", {}, heading, lines);
}

function aboutStep(agent, step, scale, zone) {
  const { usage } = step;
  const script = agent.stepsById.get(step.script);
  const part = (count, name) => count > 0 && `${exact(count)} ${name}`;
  return [
    link(placeOf(agent), { class: "up" }, `‹ ${agent.label}`),
    element("h2", {}, step.kind === "turn" ? stepLabel(step) : joined(step.is_script ? "Script" : KIND_NAMES[step.kind], step.name)),
    callout(step.tone, step.cause),
    callout("", step.background && "It summarises an old session, and is not counted as this agent's work."),
    facts([
      ["Outcome", step.outcome || step.remark],
      ["Sent by", linkTo(step.sender, step.senderCall)],
      ["Task for", linkTo(step.started?.agent, step.started?.turn)],
      ["Child", linkTo(step.child) || { failed: "none: the spawn was refused", unlinked: "not proven" }[step.spawn_status]],
      ["Called by", script && link(placeOf(agent, script), {}, `the script ${script.name ?? ""}`)],
      ["Decision", step.decided_by ? `${step.decision} by ${DECIDERS[step.decided_by]}` : step.decision],
      ["Waited", waitLabel(step)],
      [waitOf(step) > 0 ? "Ran" : "Time", runningTime(step)],
      ["Started", isTimed(step) && `${dateAndSecond(step.from, zone)}, at ${offsetLabel(step.from - scale.origin)}`],
      ["Cost", step.cost && money(step.cost, fineDollars)],
      ["Effort", step.effort],
      ["Tier", step.tier],
      ["Tokens", step.kind === "model" && !usage && "unknown"],
      ["Input", usage && joined(exact(usage.input), part(usage.cached, "cached"), part(usage.cache_write, "written to cache"))],
      ["Output", usage && joined(exact(usage.output), part(usage.reasoning, "reasoning"))],
      ["Call ID", copyable(step.call_id)],
      ["Turn ID", copyable(step.turn_id)],
    ]),
  ];
}
