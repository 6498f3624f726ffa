// What counts as a problem, and its words. A tone is a CSS class: bad, warn or none.

const isCutShort = (state) => state === "interrupted" || state === "incomplete" || state === "abandoned";
const problem = (tone, text) => text && { tone, text };
const worstTone = (tones) => ["bad", "warn"].find((tone) => tones.includes(tone)) ?? "";

function sessionProblems({ state, failed, failed_calls, unlinked, partial }) {
  return [
    problem("bad", failed > 0 && `failures in ${counted(failed, "agent")}`),
    problem("warn", isCutShort(state) && state),
    problem("warn", failed_calls > 0 && counted(failed_calls, "failed call")),
    problem("warn", unlinked > 0 && `${exact(unlinked)} unlinked`),
    problem("warn", partial && "partly known"),
  ].filter(Boolean);
}

function agentProblems({ state, cause, steps, lacks_edge }) {
  const failures = steps.filter((step) => step.tone === "bad");
  const turns = failures.filter((step) => step.kind === "turn").length;
  const refused = failures.filter((step) => step.spawn_status === "failed").length;
  // The call that made the agent fail is no second problem.
  const calls = failures.filter((step) => step.kind !== "turn" && step.spawn_status !== "failed" && !(state === "failed" && step.cause === cause)).length;
  return [
    problem("bad", state === "failed" && (cause || state)),
    problem("warn", isCutShort(state) && state),
    problem("warn", state !== "failed" && turns > 0 && "an earlier turn failed"),
    problem("warn", refused > 0 && `${counted(refused, "spawn")} refused`),
    problem("warn", calls > 0 && counted(calls, "failed call")),
    problem("warn", lacks_edge && "no exact edge"),
  ].filter(Boolean);
}

function stepTone({ kind, outcome, cause, spawn_status }) {
  if (kind === "turn" && outcome !== "failed") return isCutShort(outcome) ? "warn" : "";
  return cause || outcome === "failed" || spawn_status === "failed" ? "bad" : "";
}

// A mark says what the colour does, for those who cannot see it.
function stateMark(state, tone) {
  if (state === "running") return element("span", { class: "mark running", title: state }, "●");
  if (tone) return element("span", `mark ${tone}`, tone === "bad" ? "✗" : "!");
  return state ? element("span", "mark good", "✓") : element("span", "mark", "·");
}
