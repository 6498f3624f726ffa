// How problems are shown. A tone is a CSS class: bad, warn or none.

const problem = (tone, text) => text && { tone, text };
const worstTone = (tones) => ["bad", "warn"].find((tone) => tones.includes(tone)) ?? "";

// A mark says what the colour does, for those who cannot see it.
function stateMark(state, tone) {
  if (state === "running") return element("span", { class: "mark running", title: state }, "●");
  if (tone) return element("span", `mark ${tone}`, tone === "bad" ? "✗" : "!");
  return state ? element("span", "mark good", "✓") : element("span", "mark", "·");
}
