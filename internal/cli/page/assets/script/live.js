// Keeps a live page up to date, and says when it is not.

const MIN_POLL_MS = 1000;
// While updates are slow, the page waits this many times as long as one takes, so that it never keeps a core busy.
const POLL_PATIENCE = 5;
// An answer that is this late is no longer live.
const LATE_MS = 4000;

// liveUntil is when the next answer is overdue. It is 0 before the first.
let liveUntil = 0;

async function ask(path, parameters = {}, signal = null) {
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, { signal }).catch(() => {
    throw new Error("Not connected. Is `otelcol-codex ui` still running?");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

// The plan's reading is not shown while it cannot be renewed, as its window may end.
function drawHeader() {
  const isLive = !app.trouble && Date.now() < liveUntil;
  const text = isLive ? (app.source.state.plan ?? []).join("\n") : "";
  if (byId("plan").textContent !== text) byId("plan").textContent = text;
  const state = isLive ? "Live" : app.trouble || liveUntil ? "Paused" : "Loading…";
  fill(byId("live"), app.source.isLive && element("span", isLive ? "good" : "warn", state));
}

// The source's own errors are plain ones. Any other is a fault of the page.
function report(error) {
  if (error.name !== "Error") reportError(error);
  app.trouble = error.message;
  drawFrame();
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
    const pause = Math.max(MIN_POLL_MS, POLL_PATIENCE * Math.min(before, took));
    if (isAnswered) liveUntil = Date.now() + pause + Math.min(before, took) + LATE_MS;
    drawHeader();
    await sleep(pause);
    before = took;
  }
}
