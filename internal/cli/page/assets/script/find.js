// What Find and "Problems only" keep: sessions, agents and steps.

const currentQuery = () => place.find.trim().toLowerCase();
const isFiltering = () => Boolean(currentQuery() || place.problems);
const holds = (texts, query) => texts.some((text) => text?.toLowerCase().includes(query));

const stepMentions = (step, query) => holds([step.name, step.call_id, step.kind === "turn" ? step.turn_id : "", step.cause], query);
const summaryMentions = ({ key, title, project, state }, query) => holds([title, project, key, state], query);

function mentions(agent, query) {
  return holds([agent.label, agent.id, agent.role, agent.model, agent.state, agent.cause], query) ||
    agent.steps.some((step) => stepMentions(step, query));
}

// found has the keys of the sessions in which some agent mentions the query.
function sessionMatches(summary, found) {
  const query = currentQuery();
  return (!place.problems || summary.problems.length > 0) && (!query || found.has(summary.key) || summaryMentions(summary, query));
}

// A session that was found by its title or project alone is shown whole.
function matchingAgents({ agents, summary }) {
  const query = currentQuery();
  const named = query ? agents.filter((agent) => mentions(agent, query)) : agents;
  return (named.length === 0 && summaryMentions(summary, query) ? agents : named).filter((agent) => !place.problems || agent.problems.length > 0);
}

function stepMatches(step) {
  const query = currentQuery();
  return isFiltering() && (!place.problems || step.tone !== "") && (!query || stepMentions(step, query));
}
