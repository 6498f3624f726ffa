// Draws a line from each spawn or follow-up call to the work that it started.
// Where no ID proves the call, there is no line.

const MAX_PASSING_LINES = 24;
const OFF_SCREEN = 40;
// A line ends in a dot, which tells it from those that pass through the lane.
const DOT = "m-2 0a2 2 0 1 0 4 0a2 2 0 1 0-4 0";

function drawDelegations({ session, scale, agent: selected, step }, top, bottom) {
  const y = (pixels) => Math.min(Math.max(pixels, top - OFF_SCREEN), bottom + OFF_SCREEN) - top;
  const x = (time) => Math.round(Math.min(Math.max(scale.x(time), -OFF_SCREEN), scale.width + OFF_SCREEN)) + 0.5;
  const lines = [];
  for (const { kind, sender, call, receiver, work } of session.delegations) {
    if (!sender.row || !receiver.row || !isTimed(call) || !isTimed(work)) continue;
    const start = sender.row.laneTop + call.top + (receiver.row.top > sender.row.top ? call.height : 0);
    const end = receiver.row.laneTop + MIN_LANE_HEIGHT / 2;
    if (Math.max(start, end) < top || Math.min(start, end) > bottom) continue;
    const arrives = end >= top && end <= bottom;
    const sentAt = Math.min(Math.max(work.from, call.from + waitOf(call)), call.to);
    lines.push({
      kind, arrives, isSelected: work === selected || work === step || call === step,
      path: `M${x(sentAt)} ${y(start)}V${y(end)}${arrives ? `H${x(work.from)}${DOT}` : ""}`,
    });
  }
  // Too many lines to rows that are out of view would cover the lanes.
  const arriving = lines.filter((line) => line.arrives);
  const shown = lines.length - arriving.length > MAX_PASSING_LINES ? arriving : lines;
  const draw = (id, chosen) => byId(id).setAttribute("d", chosen.map((line) => line.path).join(""));
  draw("spawn-lines", shown.filter((line) => line.kind === "spawn"));
  draw("followup-lines", shown.filter((line) => line.kind === "followup"));
  draw("selected-lines", lines.filter((line) => line.isSelected));
  byId("lines").style.cssText = `top: ${top}px; height: ${bottom - top}px`;
}
