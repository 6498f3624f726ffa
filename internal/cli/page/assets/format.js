// Elements, and the words for numbers and states.

const byId = (id) => document.getElementById(id);

// Strings become text nodes, so nothing from the telemetry is ever parsed as HTML.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean).map((child) => (typeof child === "string" ? printable(child) : child)));
  return node;
}

// Spells out control characters, and those that reorder or hide text.
function printable(text) {
  return text.replace(/[\p{Cc}\p{Cf}]/gu, (c) => `\\u${c.codePointAt(0).toString(16).padStart(4, "0")}`);
}

const joined = (...parts) => parts.filter(Boolean).join(" · ");
const exact = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const counted = (n, noun) => `${exact(n)} ${noun}${n === 1 ? "" : "s"}`;
const tokensOf = (usage) => usage.input_tokens + usage.output_tokens;
const isTimed = (item) => item.from !== undefined;
const lengthOf = (item) => (isTimed(item) ? duration(item.to - item.from) : "");

function duration(ms) {
  if (ms === null) return "";
  if (ms < 999.5) return `${Math.round(ms)}ms`;
  if (ms < 59950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m${two(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h${two((seconds / 60) % 60)}m`;
}

// An axis label keeps every digit, since neighbours may differ in the last.
function offsetLabel(ms) {
  const parts = [[Math.floor(ms / 3600000), "h"], [Math.floor(ms / 60000) % 60, "m"], [Math.round(ms % 60000) / 1000, "s"]];
  return parts.filter(([n]) => n > 0).map(([n, unit]) => n + unit).join(" ") || "0";
}

// The tone is a CSS class; the mark says the same without colour.
function agentState(agent) {
  const refused = agent.spawns.filter((spawn) => spawn.status === "failed").length;
  const notes = [];
  if (agent.outcome && agent.outcome !== "completed") notes.push(agent.cause_text || agent.outcome);
  if (agent.outcome !== "failed" && agent.steps.some((step) => step.outcome === "failed")) notes.push("an earlier turn failed");
  if (refused) notes.push(`${counted(refused, "spawn")} refused`);
  if (agent.lacks_edge) notes.push("no exact edge");
  const note = joined(...notes);
  if (agent.outcome === "failed") return { tone: "bad", mark: "✗", note };
  if (note) return { tone: "warn", mark: agent.lacks_edge ? "?" : "!", note };
  return agent.outcome ? { tone: "good", mark: "✓", note } : { tone: "", mark: "·", note };
}

function stepTone(step) {
  if (step.cause_text || step.outcome === "failed" || step.spawn_status === "failed") return "bad";
  return step.outcome && step.outcome !== "completed" ? "warn" : "";
}

const KIND_NAMES = { turn: "Turn", model: "Model call", tool: "Tool call", spawn: "Spawn", wait: "Wait" };

function stepLabel(step) {
  if (step.kind === "turn") return joined("Turn", step.outcome);
  const name = step.name || KIND_NAMES[step.kind];
  if (step.child) return `${name} → ${step.child.label}`;
  return step.spawn_status === "failed" ? `${name} refused` : name;
}
