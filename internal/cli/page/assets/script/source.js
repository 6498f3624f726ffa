// Where the data comes from: the file itself, or the server of `otelcol-codex ui`.

// A source has `today` once it is ready. Its state, questions and listings are as in listing.go.

class FileSource {
  isLive = false;
  isReady = true;
  state = {};

  constructor({ overview, sessions }) {
    this.overview = overview;
    this.today = overview.today;
    this.sessions = new Map(sessions.map((session) => [session.summary.key, session]));
  }

  async session(key) { return this.sessions.get(key); }
  async list(question) { return listInFile(this, question); }
}

// A title can change with no new record.
const RELOAD_MS = 300000;

class ServerSource {
  isLive = true;
  isReady = false;
  state = {};
  #reloadAt = 0;
  #asking = null;

  session(key) { return ask("session", { key }); }
  conversation(subject) { return ask("conversation", subject); }
  content(subject) { return ask("content", subject); }

  // A new question ends the last, which then gives null, so that typing leaves the server no queue.
  list(question) {
    this.#asking?.abort();
    const { signal } = (this.#asking = new AbortController());
    return ask("list", { question: JSON.stringify(question) }, signal).catch((error) => (signal.aborted ? null : Promise.reject(error)));
  }

  // Reports whether anything has changed since the last time, and whether the session with a key has.
  async refresh(session) {
    const [before, now] = [this.state, await ask("state", { session })];
    const isOld = Date.now() > this.#reloadAt;
    if (isOld) this.#reloadAt = Date.now() + RELOAD_MS;
    this.state = now;
    Object.assign(this, { isReady: true, today: now.today });
    return {
      any: isOld || now.version !== before.version || now.today !== before.today,
      session: isOld || now.session_version !== before.session_version,
    };
  }
}
