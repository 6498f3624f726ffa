// Gives each call of an agent a track, so that none covers another.

const LANE_PADDING = 6;
const MIN_LANE_HEIGHT = 40;
// Calls beyond this many at once share the last track.
const MAX_TRACKS = 32;
const ROOMY_TRACKS = 5;

// Sets each step's top and height. Model calls come first, and a script's calls lie below it.
function layOutLane(steps) {
  const timed = steps.filter(isTimed);
  const turns = timed.filter((step) => step.kind === "turn");
  const modelCalls = timed.filter((step) => step.kind === "model");
  const toolCalls = timed.filter((step) => step.kind !== "turn" && step.kind !== "model");
  const used = stack(toolCalls, stack(modelCalls, LANE_PADDING));
  const height = Math.max(MIN_LANE_HEIGHT, used + LANE_PADDING);
  for (const turn of turns) Object.assign(turn, { top: 3, height: height - 7 });
  return { height, bars: [...turns, ...modelCalls, ...toolCalls] };
}

// Returns where the tracks end.
function stack(calls, top) {
  const busyUntil = [-Infinity];
  const tracks = new Map();
  for (const call of calls.toSorted((a, b) => a.from - b.from)) {
    let track = Math.min(tracks.has(call.script) ? tracks.get(call.script) + 1 : 0, MAX_TRACKS - 1);
    while (track < MAX_TRACKS - 1 && busyUntil[track] > call.from) track++;
    busyUntil[track] = call.to;
    tracks.set(call.id, track);
  }
  const pitch = busyUntil.length > ROOMY_TRACKS ? 6 : 13;
  for (const call of calls) Object.assign(call, { top: top + tracks.get(call.id) * pitch, height: pitch - (pitch > 6 ? 2 : 1) });
  return top + busyUntil.length * pitch;
}
