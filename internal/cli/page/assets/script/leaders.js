// Shows at once which agents took the money and the time.

const MAX_LEADERS = 5;
const MIN_LEADER_SHARE = 0.04;

function drawLeaders({ session, agent: selected }) {
  const spending = session.most.cost > 0
    ? { name: "Cost", className: "cost", value: (agent) => agent.cost.usd, words: dollars, help: "Each agent's own model calls, at list prices" }
    : { name: "Tokens", className: "cost", value: (agent) => tokensOf(agent.usage), words: compact, help: "Each agent's own input and output" };
  const working = {
    name: "Work", className: "time", value: (agent) => agent.working_ms, words: duration,
    help: "Time in turns, less waiting for other agents and for decisions",
  };
  fill(byId("leaders"), [spending, working].flatMap((measure) => [
    element("dt", { title: measure.help }, measure.name),
    element("dd", measure.className, shares(session.agents, measure, selected)),
  ]));
}

function shares(agents, { value, words }, selected) {
  const total = sum(agents, value);
  const ranked = agents.filter((agent) => value(agent) > 0).sort((a, b) => value(b) - value(a));
  const leaders = ranked.slice(0, MAX_LEADERS).filter((agent, rank) => rank === 0 || value(agent) / total >= MIN_LEADER_SHARE);
  const rest = ranked.slice(leaders.length);
  const part = (name, amount) => [
    { style: `flex-grow: ${(1000 * amount) / total}`, title: joined(name, words(amount), percent(amount / total)) },
    element("b", {}, element("bdi", {}, name)), element("span", {}, words(amount)),
  ];
  return [
    ...leaders.map((agent) => {
      const [attributes, ...label] = part(agent.shortLabel, value(agent));
      return link(placeOf(agent), { ...attributes, "data-key": agent.id, "aria-current": agent === selected }, ...label);
    }),
    rest.length > 0 && element("span", ...part(rest.length === 1 ? rest[0].shortLabel : `${exact(rest.length)} others`, sum(rest, value))),
  ];
}
