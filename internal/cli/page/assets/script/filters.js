// The filters, and the question that they and the list's choices make.

const MAX_WORDS = 8;
// A shorter word is not looked for in IDs. It is search.MinIDLength.
const SURELY_AN_ID = 7;

// Words between double quotes count as one. Quotes and punctuation around a word are no part of it.
function currentWords() {
  const words = place.find.toLowerCase().match(/["“][^"”]+["”]|[^\s…·]+/g) ?? [];
  const bare = (word) => word.replace(/^["'`“‘«(]+|["'`”’»).,;:!?]+$/g, "").trim() || word;
  return words.map(bare).slice(0, MAX_WORDS);
}

const currentQuery = () => currentWords().join(" ");
const isFiltering = () => Boolean(currentQuery() || place.problems);

// The list can be narrowed to one of each. In the place, UNKNOWN stands for the calls that have no name.
const DIMENSIONS = {
  model: { label: "Model", unnamed: "unnamed model" },
  project: { label: "Project", unnamed: "no project" },
};
const chosenSplit = () => (place.split ? "project" : "model");
// Returns the name that a dimension is narrowed to, or null.
const chosenName = (dimension) => (place[dimension] === UNKNOWN ? "" : place[dimension] || null);
const passesName = (chosen, name) => chosen === null || chosen === name;

const filterQuestion = () => ({ find: place.find.trim(), words: currentWords(), problems: Boolean(place.problems) });

// Returns what the place asks about all sessions, in JSON, or "" for nothing.
function currentQuestion() {
  if (place.session && !isFiltering()) return "";
  const choices = place.session ? otherSessionsQuestion() : listQuestion(app.source);
  return JSON.stringify({ ...choices, ...filterQuestion() });
}

function showFilters() {
  if (byId("search").value !== place.find) byId("search").value = place.find;
  byId("problems").checked = Boolean(place.problems);
}

function drawNarrowed() {
  fill(byId("narrowed"), Object.entries(DIMENSIONS).map(([dimension, { label, unnamed }]) => place[dimension] &&
    link({ [dimension]: "" }, { "data-key": dimension, title: "Remove this filter" }, `${label}: ${chosenName(dimension) || unnamed}`)));
}

// A filter that takes in more keeps the selection. Any other selects its first match.
function listenToFilters() {
  const refilter = (change, takesMore) => go({ ...change, ...(takesMore && app.tree?.agent ? placeOf(app.tree.agent, app.tree.step) : { agent: "", step: "" }) });
  byId("search").addEventListener("input", ({ target }) => refilter({ find: target.value }, place.find.startsWith(target.value)));
  byId("problems").addEventListener("change", ({ target }) => refilter({ problems: target.checked ? "1" : "" }, !target.checked));
  listenToSearch();
}
