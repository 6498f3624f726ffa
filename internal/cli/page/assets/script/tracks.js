// Gives each call of an agent a track, so that none covers another.

const LANE_PADDING = 2;
const MIN_LANE_HEIGHT = 28;
// Calls beyond this many at once share the last track.
const MAX_TRACKS = 32;
// Tracks get thinner to share this room, so that a lane grows only for very many calls at once.
const MODEL_ROOM = 9;
const TOOL_ROOM = 16;
const MAX_PITCH = 12;
const MIN_PITCH = 2;

// Sets each step's top and height. Model calls come first, and a script's calls lie below it.
function layOutLane(steps) {
  const timed = steps.filter(isTimed);
  const turns = timed.filter((step) => step.kind === "turn");
  const modelCalls = timed.filter((step) => step.kind === "model");
  const toolCalls = timed.filter(isToolCall);
  const used = stack(toolCalls, stack(modelCalls, LANE_PADDING, MODEL_ROOM), TOOL_ROOM);
  const height = Math.max(MIN_LANE_HEIGHT, used + 1);
  for (const turn of turns) Object.assign(turn, { top: 1, height: height - 3 });
  return { height, bars: [...turns, ...modelCalls, ...toolCalls] };
}

// Returns where the tracks end.
function stack(calls, top, room) {
  const busyUntil = [-Infinity];
  const tracks = new Map();
  for (const call of calls.toSorted((a, b) => a.from - b.from)) {
    let track = Math.min(tracks.has(call.script) ? tracks.get(call.script) + 1 : 0, MAX_TRACKS - 1);
    while (track < MAX_TRACKS - 1 && busyUntil[track] > call.from) track++;
    busyUntil[track] = call.to;
    tracks.set(call.id, track);
  }
  const pitch = Math.min(Math.max(Math.floor(room / busyUntil.length), MIN_PITCH), MAX_PITCH);
  for (const call of calls) Object.assign(call, { top: top + tracks.get(call.id) * pitch, height: Math.max(MIN_PITCH, pitch - 1) });
  return top + busyUntil.length * pitch;
}
