// What the selected agent or step was asked, ran and answered. The server reads it from Codex's transcript each time.

const MAX_REST_MS = 5000;

// subject is whose it is, and version changes as that one works. A longer read is repeated less often.
const transcript = { subject: "", version: "", all: false, isLoading: false, restsUntil: 0 };

function drawTranscript() {
  const { tree, source } = app;
  const pane = byId("transcript");
  pane.hidden = !source.isLive || !tree?.agent;
  if (pane.hidden) return;
  const { agent, step } = tree;
  const wanted = { key: tree.session.summary.key, agent: agent.id, step: step?.id ?? "" };
  const subject = JSON.stringify(wanted);
  fill(byId("transcript-name"), step ? `This ${step.call_id ? "call" : "turn"} of ${agent.shortLabel}` : `What ${agent.shortLabel} did`);
  if (subject !== transcript.subject) {
    Object.assign(transcript, { subject, version: "", all: false, restsUntil: 0 });
    fill(byId("entries"));
  }
  const version = `${agent.to} ${agent.steps.length} ${agent.doing} ${transcript.all}`;
  if (!pane.open || transcript.isLoading || version === transcript.version) return;
  transcript.isLoading = true;
  const start = Date.now();
  sleep(Math.max(0, transcript.restsUntil - start)).then(() => source.activity({ ...wanted, all: transcript.all ? "1" : "" }))
    .catch(({ message }) => ({ entries: [], changes: [], notes: [message] }))
    .then((activity) => {
      transcript.isLoading = false;
      if (subject === transcript.subject && activity) drawEntries(activity);
      if (subject === transcript.subject) Object.assign(transcript, { version, restsUntil: Date.now() + Math.min(Date.now() - start, MAX_REST_MS) });
      drawTranscript();
    });
}

// Line breaks and tabs stay. All else that could move or hide text is spelled out.
const preformatted = (className, text) => text && element("pre", className, new Text(text.replace(/[^\n\t]+/g, (part) => printable(part.replace(/\r$/, "")))));

function drawEntries({ entries, changes, notes, is_cut }) {
  const item = (heading, tone, ...body) => element("section", {}, element("h4", tone, heading), element("div", {}, ...body));
  byId("transcript").classList.toggle("empty", entries.length === 0);
  fill(byId("entries"),
    notes.map((note) => element("p", {}, note)),
    entries.flatMap(({ kind, heading, went_wrong, text, output, skipped }) => [
      skipped && element("p", {}, `… ${exact(skipped)} more`),
      item(heading, went_wrong ? "bad" : "", preformatted(kind, text), preformatted("output", output)),
    ]),
    changes.length > 0 && item("Patched files", "", preformatted("command", changes.join("\n"))),
    is_cut && (transcript.all ? element("p", {}, "`otelcol-codex show --all` has the rest.") : element("button", { type: "button", id: "whole" }, "Show more")));
}

function listenToTranscript() {
  byId("transcript").addEventListener("toggle", drawTranscript);
  byId("entries").addEventListener("click", ({ target }) => {
    if (target.id !== "whole") return;
    Object.assign(transcript, { all: true, restsUntil: 0 });
    drawTranscript();
  });
}
