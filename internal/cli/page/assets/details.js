// The panel that describes the selected agent and step.

const MAX_LISTED_STEPS = 200;
const TOKEN_KINDS = [["Input", "input_tokens"], ["Cached input", "cached_tokens"], ["Output", "output_tokens"], ["Reasoning output", "reasoning_tokens"]];

function drawDetails({ agent, step, session }, select) {
  const panel = byId("details");
  if (!agent) return panel.replaceChildren();
  const link = (to) => to && button("link", () => select(to), to.label);
  const parts = [
    element("h2", "", agent.label),
    agent.state.note && element("p", `callout ${agent.state.tone}`, joined(agent.cause_text && agent.outcome, agent.state.note)),
    agent.reason && element("p", "callout", `${agent.reason} ${agent.cure ?? ""}`),
    step && stepCard(step, link),
    facts([
      ["Outcome", agent.outcome],
      ["Role", agent.role],
      ["Model", agent.model],
      ["Started", agent.start && new Date(agent.start).toLocaleString()],
      ["Parent", link(agent.parent)],
      ["Spawn call", code(agent.spawn_tool_use_id)],
      ["Proven by", agent.evidence],
      ["Thread ID", code(agent.agent_id)],
    ]),
    usageTable(agent, session.mostTokens > 0),
    tokensOf(agent.warmup) > 0 && element("p", "note", `Not counted: ${exact(tokensOf(agent.warmup))} tokens of connection warm-up.`),
    element("h3", "", joined(counted(agent.model_calls, "model call"), counted(agent.tool_calls, "tool call"))),
    stepList(agent, step, select),
  ];
  const hadFocus = panel.contains(document.activeElement);
  panel.replaceChildren(...parts.filter(Boolean));
  if (hadFocus) (panel.querySelector("[aria-current=true]") ?? panel).focus({ preventScroll: true });
  panel.scrollTop = 0;
}

const code = (text) => text && element("code", "", text);

function button(className, action, ...children) {
  const node = element("button", className, ...children);
  node.type = "button";
  node.addEventListener("click", action);
  return node;
}

function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return element("dl", "facts", ...known.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

function stepCard(step, link) {
  const { usage } = step;
  return element("section", "card", element("h3", "", joined(KIND_NAMES[step.kind], step.name)), facts([
    ["Outcome", step.outcome],
    ["Cause", step.cause_text],
    ["Child", link(step.child) || { failed: "none: the spawn was refused", unlinked: "not proven" }[step.spawn_status]],
    ["Time", isTimed(step) && `${lengthOf(step)}, from ${offsetLabel(step.from)}`],
    ["Input", usage && `${exact(usage.input_tokens)} (${exact(usage.cached_tokens)} cached)`],
    ["Output", usage && `${exact(usage.output_tokens)} (${exact(usage.reasoning_tokens)} reasoning)`],
    ["Call ID", code(step.call_id)],
    ["Turn ID", code(step.turn_id)],
  ]));
}

function usageTable(agent, hasTokens) {
  const below = agent.with_descendants.agents - 1;
  const columns = below > 0 ? [agent, agent.with_descendants] : [agent];
  const line = (name, value) => element("tr", "", element("th", "", name), ...columns.map((column) => element("td", "", value(column))));
  const lines = hasTokens ? TOKEN_KINDS.map(([name, key]) => line(name, (column) => exact(column[key]))) : [];
  if (agent.duration_ms !== null) lines.unshift(line("Time", (column) => duration(column.duration_ms)));
  const heading = element("tr", "", element("td"), element("th", "", "Own"), below > 0 && element("th", "", `With ${exact(below)} below`));
  return lines.length > 0 && element("table", "", heading, ...lines);
}

// A long list is shown a page at a time, that of the current step.
function stepList(agent, current, select) {
  const { steps } = agent;
  const first = Math.floor(Math.max(0, steps.indexOf(current)) / MAX_LISTED_STEPS) * MAX_LISTED_STEPS;
  const end = first + MAX_LISTED_STEPS;
  const items = steps.slice(first, end).map((step) => {
    const item = button(`${step.kind} ${stepTone(step)}`, () => select(agent, step),
      element("span", "", stepLabel(step)), element("small", "", joined(step.usage && compact(tokensOf(step.usage)), lengthOf(step))));
    item.ariaCurrent = step === current;
    return item;
  });
  if (first > 0) items.unshift(button("link", () => select(agent, steps[first - 1]), `${exact(first)} earlier`));
  if (end < steps.length) items.push(button("link", () => select(agent, steps[end]), `${exact(steps.length - end)} later`));
  return element("ol", "steps", ...items.map((item) => element("li", "", item)));
}
