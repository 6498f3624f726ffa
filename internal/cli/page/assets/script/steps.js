// The list of the selected agent's steps: each turn with its calls, and each script with its own.

const MAX_LISTED_STEPS = 200;

function drawSteps({ agent, step: current }) {
  const steps = agent?.steps ?? [];
  const count = (noun, ...kinds) => {
    const n = steps.filter((step) => kinds.includes(step.kind)).length;
    return n > 0 && counted(n, noun);
  };
  fill(byId("steps-heading"), agent && (joined(count("turn", "turn"), count("model call", "model"), count("tool call", "tool", "spawn", "wait")) || "No steps are known"));

  // A long list is shown a page at a time, that of the current step.
  const first = Math.floor(Math.max(0, steps.indexOf(current)) / MAX_LISTED_STEPS) * MAX_LISTED_STEPS;
  const end = first + MAX_LISTED_STEPS;
  const pageLink = (step, text) => link(placeOf(agent, step), { class: "more" }, text);
  const firstLoose = steps[0]?.kind === "turn" && steps.find((step) => step.kind !== "turn" && step.depth === 0);
  fill(byId("steps"), element("nav", { "data-key": `${agent?.id} ${first}`, "aria-labelledby": "steps-heading" },
    first > 0 && pageLink(steps[first - 1], `${exact(first)} earlier`),
    steps.slice(first, end).flatMap((step) => [step === firstLoose && element("p", {}, "In no known turn"), stepItem(agent, step, step === current)]),
    end < steps.length && pageLink(steps[end], `${exact(steps.length - end)} later`)));
}

function stepItem(agent, step, isCurrent) {
  const spent = step.cost?.priced > 0 ? money(step.cost, fineDollars) : step.usage && compact(tokensOf(step.usage));
  return link(placeOf(agent, step), {
    class: classes(step.kind, step.tone, step.is_script && "script", step.started && "spawn", stepMatches(agent, step) && "match"),
    "data-key": step.id, "aria-current": isCurrent, style: `--depth: ${Math.min(step.depth, MAX_INDENT)}`,
  }, element("span", {}, stepLabel(step)), element("small", {}, joined(spent, waitOf(step) > 0 && `waited ${duration(waitOf(step))}`, runningTime(step))));
}
