// Answers the list's questions in a page that is a file, as the server does for a live one.

// A file has few sessions, so all are listed.
function listInFile(source, question) {
  const { sessions, spend } = source.overview;
  const terms = question.words.map((word) => ({ word, inIDs: word.length >= SURELY_AN_ID || !sessions.some((summary) => sessionMentions(source, summary, { word })) }));
  const matching = new Map(sessions
    .filter((summary) => summary.key !== question.except && passesProblems(summary) && terms.every((term) => sessionMentions(source, summary, term)))
    .map((summary) => [summary.key, summary]));
  const found = spend.filter((row) => matching.has(row.session));
  const spent = Map.groupBy(found.filter((row) => isWithin(row.day, question)), (row) => row.session);
  const shown = [...matching.values()].filter(({ key, last_day }) => spent.has(key) || (last_day ? isWithin(last_day, question) : !question.last))
    .map((summary) => ({ ...summary, cost: totalCost(spent.get(summary.key) ?? []) }));
  const side = shown.filter((summary) => summary.is_side);
  return {
    sessions: shown, own: shown.length - side.length, side: side.length, elsewhere: matching.size - shown.length,
    side_cost: totalCost(side), is_empty: sessions.length === 0, terms,
    spend: found.map(({ day, session, model, cost }) => ({ day, cost, name: question.by_project ? matching.get(session).project : model })),
  };
}

function sessionMentions(source, summary, term) {
  return summaryMentions(summary, term) || source.sessions.get(summary.key).agents.some((agent) => mentions(agent, term));
}
