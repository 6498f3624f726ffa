// What agents were asked, ran and answered. The server reads it from Codex's transcript each time, and a file has none.

// After a read comes a rest of so many times its length, so that a long transcript never keeps a core busy.
const REST_FACTOR = 4;
const MAX_REST_MS = 10000;
const REST_AFTER_FAILURE_MS = 3000;

// Holds the server's latest answer about one subject, and asks again when that has changed.
class Reading {
  // current has the subject's name, and the value or the error of its last read. It is busy while it reads, and while it rests.
  #current = {};

  get value() { return this.#current.value; }
  get error() { return this.#current.error; }
  get isDue() { return Boolean(this.#current.isBusy) && this.#current.version === undefined && !this.error; }

  // A subject is what `read` takes. Its version changes as an agent works.
  want(subject, version, read) {
    const name = JSON.stringify(subject);
    if (name !== this.#current.name) this.#current = { name };
    const current = this.#current;
    current.wanted = version;
    if (!current.isBusy) this.#follow(current, () => read(subject));
  }

  // What was read before stays while the server cannot be reached.
  async #follow(current, read) {
    current.isBusy = true;
    while (current === this.#current && current.version !== current.wanted && app.tree) {
      const { wanted } = current;
      const start = Date.now();
      Object.assign(current, await read().then((value) => ({ value, version: wanted, error: null }), (error) => ({ error })));
      const rest = current.error ? REST_AFTER_FAILURE_MS : Math.min(REST_FACTOR * (Date.now() - start), MAX_REST_MS);
      if (current === this.#current) redrawForContent();
      await sleep(rest);
    }
    current.isBusy = false;
  }
}

// conversation is that of the selected agent, and item the whole of its selected call or message. These are as in content.go.
const readings = { conversation: new Reading(), item: new Reading() };

function loadContent({ agent, step, message, selectedID, session }) {
  const { source } = app;
  if (!source.isLive || !agent) return;
  const subject = { key: session.summary.key, agent: agent.id };
  const version = `${agent.to} ${agent.steps.length} ${agent.doing}`;
  readings.conversation.want(subject, version, async () => {
    const read = await source.conversation(subject);
    return read && { ...read, agentID: agent.id, byTurn: Map.groupBy(read.messages, ({ turn }) => turn ?? "") };
  });
  if (!(step && isToolCall(step)) && !message) return;
  // A call can get more output until its turn is over.
  const itemVersion = step?.turn.step?.outcome === "running" ? version : "final";
  readings.item.want({ ...subject, item: selectedID }, itemVersion, (item) => source.content(item));
}

function conversationOf(agent) {
  const { value } = readings.conversation;
  return value?.agentID === agent.id ? value : undefined;
}

const awaitsConversation = (agent) => app.source.isLive && !conversationOf(agent) && !readings.conversation.error;

// A link to a message can be followed only once the messages are here.
function redrawForContent() {
  const wasDrawn = Boolean(selectedLine());
  draw();
  if (!wasDrawn && app.tree?.message) revealLine();
}

// Returns the whole input and output of the selected item.
function wholeContent(id) {
  if (!app.source.isLive) return null;
  const { value, error } = readings.item;
  if (!value) return element("p", "waiting", error?.message ?? "Reading the transcript…");
  return element("div", "content",
    value.notes.map((note) => element("p", {}, note)),
    value.entries.flatMap(({ kind, text, output, status }, n) => [
      pagedText(`${id} ${n} input`, kind, text),
      pagedText(`${id} ${n} output`, "output", output),
      status && element("p", "status", status),
    ]));
}
