// What Find and "Problems only" keep: sessions, agents and steps.

const holds = (texts, word) => texts.some((text) => text?.toLowerCase().includes(word));
const textsOf = (problems) => problems.map(({ text }) => text);

// Each of these takes a term: a word, and whether it may be part of an ID.
const summaryMentions = ({ key, title, project, state, problems }, { word, inIDs }) =>
  holds([title, project, state, ...textsOf(problems), inIDs ? key : ""], word);
const stepMentions = (step, { word, inIDs }) =>
  holds([step.name, step.cause, step.outcome, step.remark, step.effort, step.tier, step.decision], word) ||
  (inIDs && holds([step.call_id, step.kind === "turn" ? step.turn_id : ""], word));
const isNamed = ({ id, label }, { word, inIDs }) => holds([label === id ? "" : label, inIDs ? id : ""], word);
const mentions = (agent, term) => isNamed(agent, term) || agent.steps.some((step) => stepMentions(step, term)) ||
  holds([agent.role, agent.model, agent.state, agent.cause, ...textsOf(agent.problems)], term.word);

// "Problems only" keeps what `tree --failed` does.
const passesProblems = ({ problems }) => !place.problems || problems.some(({ went_wrong }) => went_wrong);

// Returns those that have the most of the words or a hit in their transcript, the best first.
// A session that was found by its title or project alone is shown whole.
function matchingAgents({ agents, summary }) {
  const counts = new Map(agents.map((agent) => [agent, app.terms.filter((term) => mentions(agent, term)).length]));
  const highest = most(agents, (agent) => counts.get(agent));
  const hasAll = app.terms.every((term) => summaryMentions(summary, term) || agents.some((agent) => mentions(agent, term)));
  const rank = (agent) => sum(app.terms, (term) => isNamed(agent, { ...term, inIDs: false }) + (agent.shortLabel.toLowerCase() === term.word));
  const withHits = new Set(app.listing?.search?.hits?.map(({ agent }) => agent));
  return agents.filter((agent) => (withHits.has(agent.id) || (hasAll && counts.get(agent) === highest)) && passesProblems(agent))
    .sort((a, b) => rank(b) - rank(a));
}

// The words that name the agent are not looked for in its steps. Those steps match that have the most of the others.
function stepMatches(agent, step) {
  const terms = app.terms.filter((term) => !isNamed(agent, term));
  if (place.problems && step.tone === "") return false;
  if (terms.length === 0) return Boolean(place.problems);
  const wordsIn = (each) => terms.filter((term) => stepMentions(each, term)).length;
  if (agent.found?.terms !== app.terms) agent.found = { terms: app.terms, most: most(agent.steps, wordsIn) };
  return agent.found.most > 0 && wordsIn(step) === agent.found.most;
}

// Calls fail in every healthy session, so a failed turn or a refused spawn comes before them.
function bestMatch(agent) {
  const matching = agent.steps.filter((step) => stepMatches(agent, step));
  const wentWrong = (step) => step.tone === "bad" && (step.kind === "turn" || step.spawn_status === "failed");
  return (place.problems && matching.find(wentWrong)) || matching[0];
}
