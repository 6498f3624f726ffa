// Where the data comes from: the file itself, or the server of `otelcol-codex ui`.

class FileSource {
  isLive = false;
  plan = [];

  constructor({ overview, sessions }) {
    this.overview = overview;
    this.sessions = new Map(sessions.map((session) => [session.summary.key, session]));
  }

  async session(key) { return this.sessions.get(key); }

  async find(query) {
    const found = [...this.sessions.values()].filter(({ agents }) => agents.some((agent) => mentions(agent, query)));
    return found.map(({ summary }) => summary.key);
  }
}

// Some things change with no new record: the day, a title, whether a silent session counts as running.
const WHOLE_OVERVIEW_MS = 300000;

class ServerSource {
  isLive = true;
  plan = [];
  overview = { sessions: [], spend: [] };
  #wholeAt = -Infinity;

  async #get(path, parameters = {}) {
    const response = await fetch(`${path}?${new URLSearchParams(parameters)}`).catch(() => {
      throw new Error("Not connected. Is `otelcol-codex ui` still running?");
    });
    if (!response.ok) throw new Error((await response.text()).trim());
    return response.json();
  }

  session(key) { return this.#get("session", { key }); }
  find(query) { return this.#get("find", { text: query }); }

  // Brings the overview up to date, and returns the summaries that are new in it, or null if nothing changed.
  async refresh() {
    const after = Date.now() - this.#wholeAt < WHOLE_OVERVIEW_MS ? this.overview.revision : 0;
    const changes = await this.#get("changes", { after });
    this.plan = changes.plan ?? [];
    if (after === 0) {
      this.overview = changes;
      this.#wholeAt = Date.now();
    } else if (changes.prices !== this.overview.prices) {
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
