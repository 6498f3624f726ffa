// Where the data comes from: the file itself, or the server of `otelcol-codex ui`.

class FileSource {
  isLive = false;
  plan = [];

  constructor({ overview, sessions }) {
    this.overview = overview;
    this.sessions = new Map(sessions.map((session) => [session.summary.key, session]));
  }

  async session(key) { return this.sessions.get(key); }

  async find(word) {
    const keys = (inIDs) => [...this.sessions.values()].filter(({ agents }) => agents.some((agent) => mentions(agent, { word, inIDs }))).map(({ summary }) => summary.key);
    return { named: keys(false), identified: keys(true) };
  }
}

// A title can change with no new record.
const WHOLE_OVERVIEW_MS = 300000;

class ServerSource {
  isLive = true;
  plan = [];
  // overview is null until the first answer.
  overview = null;
  #wholeAt = -Infinity;

  async #get(path, parameters = {}) {
    const response = await fetch(`${path}?${new URLSearchParams(parameters)}`).catch(() => {
      throw new Error("Not connected. Is `otelcol-codex ui` still running?");
    });
    if (!response.ok) throw new Error((await response.text()).trim());
    return response.json();
  }

  session(key) { return this.#get("session", { key }); }
  find(word) { return this.#get("find", { word }); }
  activity(subject) { return this.#get("activity", subject); }

  // Brings the overview up to date, and returns the summaries that are new in it, or null if nothing changed.
  async refresh() {
    const after = Date.now() - this.#wholeAt < WHOLE_OVERVIEW_MS ? this.overview.revision : 0;
    const changes = await this.#get("changes", { after });
    this.plan = changes.plan ?? [];
    if (after === 0) {
      this.overview = changes;
      this.#wholeAt = Date.now();
    } else if (this.#isOutdatedBy(changes)) {
      this.#wholeAt = -Infinity;
      return this.refresh();
    } else if (changes.revision > after) {
      this.overview = await this.#merge(changes);
    } else {
      // A history that was started anew counts from 0 again.
      if (changes.revision < after) this.#wholeAt = -Infinity;
      return null;
    }
    return changes.sessions;
  }

  // Prices and the day change, and a silent session stops running, with no new record.
  #isOutdatedBy({ prices, today, running, sessions }) {
    const accounted = new Set(sessions.map(({ key }) => key).concat(running));
    return prices !== this.overview.prices || today !== this.overview.today || this.overview.running?.some((key) => !accounted.has(key));
  }

  async #merge(changes) {
    const { sessions, spend } = this.overview;
    const changed = new Set(changes.sessions.map(({ key }) => key));
    let kept = new Set(sessions.map(({ key }) => key)).difference(changed);
    // A session goes when it is pruned, or proves to be part of another.
    if (kept.size + changed.size !== changes.count) kept = kept.intersection(new Set(await this.#get("keys")));
    return {
      ...changes,
      sessions: changes.sessions.concat(sessions.filter(({ key }) => kept.has(key))),
      spend: changes.spend.concat(spend.filter(({ session }) => kept.has(session))),
    };
  }
}
