// Package agenttree turns telemetry and transcripts into the tree that the commands show.
// It runs the same linker as spawn_link and the same assembler as agent_trace, and joins their output with the transcripts.
//
// An [Agent] and its Steps hold what the records say. [Arrange] puts agents into a [Tree], and [Tree.Derive] works out
// every figure from them. A [Builder] does all three.
//
// # How data passes through
//
//	AddLogs, AddTraces                            AddTranscript
//	   |          |                                     |
//	 events     facts                          turns and calls, each once     transcript.go
//	   |          |                                     |
//	   |          v                                     v
//	   |        linker <------- facts -------- own turns, with no copies      link.go, copies.go
//	   v          |                                     |
//	assembler <- verdicts                               |
//	   |                                                |
//	   v                                                |
//	a draft for each agent ----> merge <----------------+                     draft.go, merge.go, modelcalls.go
//	                               |
//	                               v
//	                     Agent with its Steps                                 assemble.go, convert.go
//	                               |
//	                               v
//	                     Tree of Sessions                                     arrange.go
//	                               |
//	                               v
//	                     Is any work missing?                                 coverage.go, holes.go
//	                               |
//	                               v
//	                     Figures, at some prices                              figures.go, tally.go, state.go
//
// [Builder.Build] takes this way once. [Builder.Update] takes it again and again for a session that still grows, and folds
// old steps to keep that cheap (update.go, fold.go). A record that would change what is final or folded makes the Builder
// outdated (late.go), and its caller begins again with a new one.
//
// checkpoint.go saves a Builder between runs. Its types are a stored format, so a change to them takes a new version
// of the history's index.
//
// # Words
//
//   - The two sources are telemetry and transcripts. Either may be missing, or lack some of the work.
//   - A step is a turn, a model call or a tool call.
//   - A draft is an agent's steps from telemetry, before its transcript is merged in.
//   - A span from the assembler is waiting while another record may still complete it, and final after that.
//   - To fold a step is to add it to its agent's [Tally] and drop it. The word has no other meaning here.
//   - A fork's transcript begins with copies of the turns of its original. The other turns are its own, and only they count.
//   - A turn is whole in telemetry if its recorded calls make up Codex's own sum for the turn.
//   - A turn is blurred if damage or migration may have mixed its calls with those of another turn.
//   - An agent is Lacking if some of its work may be in neither source. Its session is then Partial, as is one with a hole.
//     The commands print that as "partly known".
//   - A hole is a skipped number among a session's tool results. A [Gap] is something else: the reason for a missing edge.
//
// # Adding a kind of step
//
// Every kind but [StepTurn] and [StepModel] counts as a tool call, here and in the packages that read a tree.
// For a new kind of tool call, follow [StepWait]:
//
//  1. Add an event.ToolKind, and give it to the tool in newTool of package codex. Both sources get their kinds there.
//     (Only rollout's asksUser knows tools apart from that: it counts a question to the user as a wait for approval.)
//  2. Add the [StepKind] in step.go, and map the one to the other in toolStepKind of convert.go.
//  3. Set any new field of [Step] in setTool if event.Tool has it, and else in both stepFromSpan and toolStep. If only
//     a transcript has the field, copy it in completeToolCall of merge.go too, or it is lost whenever telemetry has the same call.
//     `why` reads steps from the history's index, so add the field to storedTool in history/steps.go as well.
//  4. Count any new figure in addToolCall of tally.go, and save it in checkpoint.go. A figure that is read from
//     an agent's Steps leaves out the folded ones.
//  5. Raise indexVersion in history/schema.go, and rollout.Version, so that stored sessions are read and indexed again.
//     A stored call keeps its old event.ToolKind if its transcript is gone. To reach those too, go by the tool's name in setTool.
//  6. Show it, in internal/cli:
//     `tree` has no row for a plain call, so add a figure in rows.go, table.go and json.go of package view.
//     `show` goes by the kinds of rollout.Entry, in activity.go and activitydata.go of package view.
//     The page uses the kind as a CSS class, and names it in KIND_NAMES of its model.js and in the legend of session.html.
//     `why` counts every call as tool output, unless internal/breakdown says otherwise.
//
// A step that is no tool call needs more: an agentspan.Operation or a field of rollout.Turn to come from, a place in merge
// and in fold.go, and a look at Step.isToolCall and at each like test in other packages.
package agenttree
