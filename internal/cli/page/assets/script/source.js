// Where the data comes from: the file itself, or the server of `otelcol-codex ui`.

class FileSource {
  isLive = false;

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
    if (Date.now() - this.#wholeAt < WHOLE_OVERVIEW_MS) {
      const changes = await this.#get("changes", { after: this.overview.revision });
      if (changes.revision === this.overview.revision) return null;
      const merged = this.#merge(changes);
      if (changes.revision > this.overview.revision && merged.sessions.length === changes.count) {
        this.overview = merged;
        return changes.sessions;
      }
    }
    this.overview = await this.#get("changes", { after: 0 });
    this.#wholeAt = Date.now();
    return this.overview.sessions;
  }

  #merge(changes) {
    const changed = new Set(changes.sessions.map(({ key }) => key));
    return {
      ...changes,
      sessions: changes.sessions.concat(this.overview.sessions.filter(({ key }) => !changed.has(key))),
      spend: changes.spend.concat(this.overview.spend.filter(({ session }) => !changed.has(session))),
    };
  }
}
