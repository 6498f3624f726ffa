// Answers the list's questions in a page that is a file, as the server does for a live one.

// A file has few sessions, so all are listed.
function listInFile(source, question) {
  const { sessions, spend, why_inexact } = source.overview;
  const { since = "", until = "", day = "", model = null, project = null } = question;
  const range = { first: since, last: until && dayAfter(until, -1) };
  const period = day ? { first: day, last: day } : range;
  const terms = question.words.map((word) => ({ word, inIDs: word.length >= SURELY_AN_ID }));

  const spendOf = Map.groupBy(spend, (row) => row.session);
  const rows = sessions.map((summary) => {
    const own = spendOf.get(summary.key) ?? [];
    return { ...summary, spend: own, projects: [...new Set([summary.project ?? "", ...own.map((row) => row.project)])] };
  });
  const hasTerms = (row) => terms.every((term) => sessionMentions(source, row, term));
  const matching = rows.filter((row) => row.key !== question.except && passesProblems(row) && hasTerms(row));

  const keepsSpend = (row) => passesName(model, row.model) && passesName(project, row.project);
  const keepsSession = (row) => model === null && passesName(project, row.project ?? "");
  const endsInPeriod = ({ last_day }) => (last_day ? isWithin(last_day, period) : !period.last);
  const listed = matching.flatMap((row) => {
    const spent = row.spend.filter((each) => keepsSpend(each) && isWithin(each.day, period));
    return spent.length > 0 || (keepsSession(row) && endsInPeriod(row)) ? { ...row, cost: totalCost(spent) } : [];
  });
  const side = listed.filter((row) => row.is_side);

  const isCharted = (row) => (row.day === day || isWithin(row.day, range)) &&
    (question.by_project ? passesName(model, row.model) : passesName(project, row.project));
  return {
    ...range, terms, why_inexact, sessions: listed, own: listed.length - side.length, side: side.length, is_empty: sessions.length === 0,
    elsewhere: matching.filter((row) => keepsSession(row) || row.spend.some(keepsSpend)).length - listed.length,
    parts: since || until || day || model !== null || project !== null ? {} : partsOfWhole(source, listed),
    cost: totalCost(listed), side_cost: totalCost(side),
    spend: matching.flatMap((row) => row.spend).filter(isCharted).map((row) => ({ ...row, name: question.by_project ? row.project : row.model })),
  };
}

// A file has the parts only of whole sessions.
function partsOfWhole(source, rows) {
  return Object.fromEntries(PARTS.map(({ name }) => [name, sum(rows, ({ key }) => source.sessions.get(key).parts?.[name] ?? 0)]));
}

function sessionMentions(source, row, term) {
  return summaryMentions(row, term) || holds(row.projects, term.word) || source.sessions.get(row.key).agents.some((agent) => mentions(agent, term));
}
