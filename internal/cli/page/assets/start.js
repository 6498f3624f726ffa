// Starts the page, once the scripts have defined everything.

const embedded = JSON.parse(byId("data").textContent);
app.source = embedded ? new FileSource(embedded) : new ServerSource();

place = readPlace(location.hash);
// A file with one session, Codex's own threads aside, opens on it.
const ownSessions = embedded?.overview.sessions.filter((summary) => !summary.is_side) ?? [];
if (!location.hash && ownSessions.length === 1) place.session = ownSessions[0].key;
writeAddress();
showFilters();
markBusy();

listenToAddress();
listenToFilters();
listenToTheme();
listenToCopyButtons();
listenToList();
listenToSpot();
listenToTurns(app);
listenToContext(app);
listenToKeys(app);
listenToTimeline(app);

if (app.source.isLive) follow();
else show();
