// Where the reader is on the page: the scroll position and the focus. It is kept with
// the address in the browser's history, so that Back and a reload come back to it.

const SCROLLERS = ["list", "session", "scroller", "overview", "reader"];

// The link to all sessions makes a new entry, and goes back to where the list was last.
let lastListSpot = null;

function noteSpot() {
  if (app.drawn !== place) return;
  const spot = { tops: SCROLLERS.map((id) => byId(id).scrollTop), row: keyAt(document.activeElement, "a.session"), list: { ...list, keys: undefined } };
  if (!place.session) lastListSpot = spot;
  history.replaceState({ ...history.state, spot }, "");
}

// Draws the page as it was, and reports whether that is known.
function restoreSpot(drawView) {
  const spot = history.state?.spot ?? (!place.session && lastListSpot);
  drawView();
  if (!spot || (!place.session && spot.list.view !== JSON.stringify(listChoices(spot.list.showsSide)))) return false;
  if (!place.session) {
    Object.assign(list, { showsSide: spot.list.showsSide, view: spot.list.view, keys: [], limit: spot.list.limit });
    drawView();
    [...byId("sessions").children].find(({ dataset }) => dataset.key === spot.row)?.focus({ preventScroll: true });
  }
  SCROLLERS.forEach((id, index) => (byId(id).scrollTop = spot.tops[index]));
  return true;
}

function listenToSpot() {
  history.scrollRestoration = "manual";
  for (const type of ["scrollend", "click", "keyup"]) addEventListener(type, noteSpot, { capture: true });
}
