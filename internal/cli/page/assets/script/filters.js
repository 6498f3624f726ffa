// The filters in the header, and the question that they and the list's choices make.

// Returns what the place asks about all sessions, in JSON, or "" for nothing.
function currentQuestion() {
  if (place.session && !isFiltering()) return "";
  const choices = place.session ? otherSessionsQuestion() : listQuestion(app.source);
  return JSON.stringify({ ...choices, words: currentQuery().split(" ").filter(Boolean), problems: Boolean(place.problems) });
}

function showFilters() {
  if (byId("search").value !== place.find) byId("search").value = place.find;
  byId("problems").checked = Boolean(place.problems);
}

// A filter that takes in more keeps the selection. Any other selects its first match.
function listenToFilters() {
  const refilter = (change, takesMore) => go({ ...change, ...(takesMore && app.tree?.agent ? placeOf(app.tree.agent, app.tree.step) : { agent: "", step: "" }) });
  byId("search").addEventListener("input", ({ target }) => refilter({ find: target.value }, place.find.startsWith(target.value)));
  byId("problems").addEventListener("change", ({ target }) => refilter({ problems: target.checked ? "1" : "" }, !target.checked));
}
