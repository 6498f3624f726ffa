// Searches what agents were asked, ran, changed and answered. The server scans the transcripts for as long as
// the request stays open, and meanwhile each listing has what it has found.

// The scan begins once typing has paused for this long.
const TYPING_MS = 200;
const PROGRESS_MS = 400;
// As agents work, the scan is repeated for what is new. It rests in between, so many times as long as it took.
const RESCAN_PATIENCE = 10;
const MIN_RESCAN_MS = 3000;

// The phase is "due", "scanning", "stopped", "failed" or "done". version is that of the history when the last scan began.
const newSearch = (text) => ({ text, phase: "due", request: null, version: 0, restsUntil: 0, fault: "" });
let search = newSearch("");

const isSearching = () => Boolean(search.text) && ["due", "scanning"].includes(search.phase);

// Begins, ends or repeats the scan, so that it is that of what has been typed.
function followSearch() {
  const { state } = app.source;
  const text = state.reads_transcripts ? place.find.trim() : "";
  if (text !== search.text) {
    search.request?.abort();
    const typed = (search = newSearch(text));
    if (text) sleep(TYPING_MS).then(() => typed === search && typed.phase === "due" && scan(typed));
    return;
  }
  const isOutdated = search.phase === "done" && (state.version !== search.version || !app.listing?.search);
  if ((isOutdated || search.phase === "failed") && !search.request && Date.now() > search.restsUntil) scan(search);
}

// A repeat of a scan that is done shows no progress.
async function scan(current) {
  const began = Date.now();
  const { signal } = (current.request = new AbortController());
  current.version = app.source.state.version;
  if (current.phase !== "done") current.phase = "scanning";
  const answer = askAtLeisure("search", { text: current.text }, signal).then(() => "done", (error) => {
    current.fault = error.message;
    return signal.aborted ? "stopped" : "failed";
  });
  let outcome;
  for (let pause = PROGRESS_MS; !outcome; ) {
    outcome = await Promise.race([answer, sleep(pause)]);
    if (current !== search) return;
    const asked = Date.now();
    await load().catch(report);
    // With many sessions, the list must not take the cores from the scan.
    pause = Math.max(PROGRESS_MS, 2 * (Date.now() - asked));
  }
  const rest = Math.max(MIN_RESCAN_MS, RESCAN_PATIENCE * (Date.now() - began));
  Object.assign(current, { phase: outcome, request: null, restsUntil: Date.now() + (outcome === "done" ? rest : MIN_RESCAN_MS) });
  draw();
}

function drawSearch() {
  followSearch();
  if (app.source.state.reads_transcripts) byId("search").placeholder = "Find a prompt, command, file or ID";
  const found = (search.text && isCurrent(app.loaded) && app.listing?.search) || {};
  fill(byId("searching"), search.text && searchStatus(found), found.faults?.map((fault) => element("p", "note warn", fault)));
  const hits = (place.session && found.hits) || [];
  fill(byId("hits"),
    hits.toSorted((a, b) => a.at - b.at).map((hit) => link(placeOfHit(hit), {}, hitText(hit))),
    found.more_hits > 0 && element("p", {}, `… and ${counted(found.more_hits, "more turn")}`));
}

function searchStatus({ done = 0, total = 0 }) {
  const share = `${Math.floor((100 * done) / Math.max(total, 1))}%`;
  const button = (label) => element("button", { type: "button", id: "toggle-search" }, label);
  if (search.phase === "failed") return element("p", "note warn", `The transcripts were not searched. ${search.fault}`);
  if (search.phase === "stopped") return [element("span", {}, `Stopped after ${share} of the transcripts.`), button("Go on")];
  // A scan that is over at once needs no word.
  if (search.phase !== "scanning" || done >= total) return null;
  return [
    element("span", {}, `Searching the transcripts: ${share} of ${exact(Math.ceil(total / 1e6))} MB`),
    element("progress", { value: done, max: total, "aria-label": "Transcripts searched" }),
    button("Stop"),
  ];
}

// The place of a hit is its call or its answer, and for a prompt its turn.
function placeOfHit({ agent, deed, turn_id = "", call_id, at = 0 }) {
  if (call_id) return { agent, step: `call.${call_id}@${at}` };
  return { agent, step: deed === "answered" ? `entry.@${at}` : `turn.${turn_id}@${at}` };
}

function hitText({ deed, before, match, after }, otherTurns = 0) {
  return element("span", "hit",
    element("b", {}, deed),
    element("span", {}, before, element("mark", {}, match), after),
    otherTurns > 0 && element("i", {}, `and ${counted(otherTurns, "more turn")}`));
}

function listenToSearch() {
  byId("searching").addEventListener("click", ({ target }) => {
    if (target.id !== "toggle-search") return;
    if (search.request) search.request.abort();
    else scan(search);
    drawSearch();
  });
}
