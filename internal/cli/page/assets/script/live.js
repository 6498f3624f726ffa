// Keeps a live page up to date, and says when it is not.

const MIN_POLL_MS = 1000;
// While updates are slow, the page waits this many times as long as one takes, so that it never keeps a core busy.
const POLL_PATIENCE = 5;
// An update can also be slow because it waited, as for a locked history. The page must not stay behind for long after that.
const MAX_POLL_MS = 10000;
// An answer that is this late is no longer live.
const LATE_MS = 4000;

// liveUntil is when the next answer is overdue. It is 0 before the first.
let liveUntil = 0;

// A read that takes longer is given up. Then, as after any failure, it is tried again.
const MAX_READ_MS = 30000;
const READ_ATTEMPTS = 2;
// From here up, a plan's limit is shown as nearly reached.
const NEARLY_USED_PERCENT = 80;

const NOT_CONNECTED = "`otelcol-codex ui` does not answer. If you have started it again, open the new address that it printed.";
const RESTARTED = "`otelcol-codex ui` has been started again. Open the new address that it printed.";

// Returns the server's answer, however long that takes. An error's `mayPass` tells whether to try again at once.
async function askAtLeisure(path, parameters, signal) {
  const failure = (message, mayPass) => Object.assign(new Error(message), { mayPass });
  const whenLost = () => {
    const isLate = signal.reason?.name === "TimeoutError";
    throw isLate ? failure(`\`otelcol-codex ui\` has not answered in ${MAX_READ_MS / 1000} seconds. Trying again…`, false) : failure(NOT_CONNECTED, !signal.aborted);
  };
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, { signal }).catch(whenLost);
  const text = await response.text().catch(whenLost);
  // The secret in this page's address was good when the page was loaded.
  if (response.status === 403) throw failure(RESTARTED, false);
  if (!response.ok) throw failure(text.trim(), response.status >= 500);
  return JSON.parse(text);
}

async function ask(path, parameters = {}, signal = null) {
  for (let attempt = 1; ; attempt++) {
    const limit = AbortSignal.timeout(MAX_READ_MS);
    try {
      return await askAtLeisure(path, parameters, signal ? AbortSignal.any([signal, limit]) : limit);
    } catch (error) {
      if (!error.mayPass || attempt === READ_ATTEMPTS) throw error;
    }
    await sleep(MIN_POLL_MS);
  }
}

// The plan's reading is not shown while it cannot be renewed, as its window may end.
function drawHeader() {
  const { plan = [], behind } = app.source.state;
  const isAnswering = !app.trouble && Date.now() < liveUntil;
  fill(byId("live"), app.source.isLive && liveness(isAnswering, behind));
  fill(byId("behind"), isAnswering && behind);
  fill(byId("plan"), isAnswering && plan.map(planLimit));
  drawSearch();
}

function liveness(isAnswering, behind) {
  if (isAnswering) return behind ? element("span", "warn", "Behind") : element("span", "good", "Live");
  return element("span", "warn", app.trouble || liveUntil ? "Paused" : "Loading…");
}

function planLimit({ text, used_percent }) {
  const [tone, verdict] = used_percent >= 100 ? ["bad", "Limit reached"] : used_percent >= NEARLY_USED_PERCENT ? ["warn", "Near the limit"] : [];
  return element("li", { class: tone },
    element("span", { class: "gauge", style: `--used: ${Math.min(used_percent, 100)}%` }),
    verdict && element("b", {}, verdict),
    element("span", {}, text));
}

// The source's own errors are plain ones. Any other is a fault of the page.
function report(error) {
  if (error.name !== "Error") reportError(error);
  app.trouble = error.message;
  drawFrame();
  markBusy();
}

async function update() {
  const changed = await app.source.refresh(place.session);
  app.loaded.isStale ||= changed.session;
  if (changed.any || app.trouble) await load();
}

async function follow() {
  setInterval(drawHeader, MIN_POLL_MS);
  for (let before = 0; ; ) {
    const start = performance.now();
    const isAnswered = !document.hidden && (await update().then(() => true, report));
    const took = performance.now() - start;
    // One slow update alone changes nothing.
    const usual = Math.min(before, took);
    const pause = Math.min(Math.max(MIN_POLL_MS, POLL_PATIENCE * usual), MAX_POLL_MS);
    if (isAnswered) liveUntil = Date.now() + pause + usual + LATE_MS;
    drawHeader();
    await sleep(pause);
    before = took;
  }
}
