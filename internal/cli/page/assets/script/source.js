// Where the data comes from: the file itself, or the server of `otelcol-codex ui`.

// A source has `today` once it is ready. Questions and listings are as in listing.go.

class FileSource {
  isLive = false;
  isReady = true;
  plan = [];

  constructor({ overview, sessions }) {
    this.overview = overview;
    this.today = overview.today;
    this.sessions = new Map(sessions.map((session) => [session.summary.key, session]));
  }

  async session(key) { return this.sessions.get(key); }

  // A file has few sessions, so all are listed.
  async list(question) {
    const { sessions, spend } = this.overview;
    const terms = question.words.map((word) => ({ word, inIDs: word.length >= SURELY_AN_ID || !sessions.some((summary) => this.#mentions(summary, { word })) }));
    const matching = new Map(sessions
      .filter((summary) => summary.key !== question.except && passesProblems(summary) && terms.every((term) => this.#mentions(summary, term)))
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

  #mentions(summary, term) {
    return summaryMentions(summary, term) || this.sessions.get(summary.key).agents.some((agent) => mentions(agent, term));
  }
}

// A title can change with no new record.
const RELOAD_MS = 300000;

class ServerSource {
  isLive = true;
  isReady = false;
  plan = [];
  #state = {};
  #reloadAt = 0;
  #asking = null;

  async #get(path, parameters = {}, signal = null) {
    const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, { signal }).catch(() => {
      throw new Error("Not connected. Is `otelcol-codex ui` still running?");
    });
    if (!response.ok) throw new Error((await response.text()).trim());
    return response.json();
  }

  session(key) { return this.#get("session", { key }); }
  activity(subject) { return this.#get("activity", subject); }

  // A new question ends the last, which then gives null, so that typing leaves the server no queue.
  list(question) {
    this.#asking?.abort();
    const { signal } = (this.#asking = new AbortController());
    return this.#get("list", { question: JSON.stringify(question) }, signal).catch((error) => (signal.aborted ? null : Promise.reject(error)));
  }

  // Reports whether anything has changed since the last time, and whether the session with a key has.
  async refresh(session) {
    const [before, now] = [this.#state, await this.#get("state", { session })];
    const isOld = Date.now() > this.#reloadAt;
    if (isOld) this.#reloadAt = Date.now() + RELOAD_MS;
    this.#state = now;
    Object.assign(this, { isReady: true, today: now.today, plan: now.plan ?? [] });
    return {
      any: isOld || now.version !== before.version || now.today !== before.today,
      session: isOld || now.session_version !== before.session_version,
    };
  }
}
