// What the calls in the list's period paid for. That takes longer to work out than the list, and comes after it.

// While the cost grows, the parts are asked for again after a rest that is so many times as long as the answer took.
const PARTS_PATIENCE = 10;

// question is the one that the parts are for, and usd the total that they were last asked for at.
let periodParts = { question: "", usd: null, parts: {}, request: null };

function drawPeriodParts(source, listing) {
  if (source.isLive) followParts(listing);
  const ranked = rankedParts(source.isLive ? periodParts.parts : listing.parts);
  const [dearest] = ranked;
  // The room stays while they load, so that no row moves. The cost of one model has none.
  byId("period-parts").hidden = listing.cost.usd === 0 || (source.isLive ? Boolean(place.model) : !dearest);
  fill(byId("period-bar"), dearest && partsBar(ranked));
  fill(byId("period-dearest"), dearest && `${dearest.label} ${percent(dearest.share)}`);
  fill(byId("period-table"), dearest && [partsTable(ranked, listing.cost), aboutPart(dearest)]);
}

function followParts({ cost }) {
  const question = JSON.stringify({ ...periodQuestion(app.source), ...filterQuestion() });
  if (question !== periodParts.question) {
    periodParts.request?.abort();
    periodParts = { question, usd: null, parts: {}, request: null };
  }
  if (!periodParts.request && periodParts.usd !== cost.usd && cost.usd > 0 && !isSearching()) loadParts(periodParts, cost.usd);
}

async function loadParts(current, usd) {
  const began = Date.now();
  current.request = new AbortController();
  // The list says so if the server is in trouble. The parts are then asked for again.
  const parts = await askAtLeisure("parts", { question: current.question }, current.request.signal).catch(() => null);
  const redraw = () => current === periodParts && !place.session && isCurrent(app.loaded) && drawPeriodParts(app.source, app.listing);
  if (parts) Object.assign(current, { parts, usd });
  redraw();
  await sleep(Math.max(MIN_POLL_MS, PARTS_PATIENCE * (Date.now() - began)));
  current.request = null;
  redraw();
}
