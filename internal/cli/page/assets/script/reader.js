// Keeps the reader's place among the lines of turns and calls, and moves it.

const readerPane = () => byId(oneColumn.matches ? "session" : "reader");
const readerLines = () => [...byId("turns").querySelectorAll(".line")];
const selectedLine = () => byId("turns").querySelector(".line[aria-current=true]");
const topOf = (node) => node.getBoundingClientRect().top;

// A line can be hidden by the headings that stick to the top of the pane.
function isInSight(line) {
  const pane = readerPane().getBoundingClientRect();
  const covered = line.matches(".turn-line") ? 0 : parseFloat(getComputedStyle(line).scrollMarginTop);
  const { top, bottom } = line.getBoundingClientRect();
  return bottom > pane.top + covered && top + Math.min(bottom - top, 10) < pane.bottom;
}

// Draws, and leaves one line where it was on the screen: the one in use, or else the first in sight.
// So nothing jumps when a step above it closes, the messages arrive, or the session goes on. Another agent or order starts anew.
function keepingPlace(tree, drawAll) {
  const pane = readerPane();
  const listed = `${place.turns} ${tree.agent?.id}`;
  const isAnotherList = listed !== tree.listed;
  tree.listed = listed;
  if (isAnotherList) {
    drawAll();
    scrollToStart(tree);
    return;
  }
  const inSight = readerLines().filter(isInSight);
  const inUse = inSight.find((line) => line === document.activeElement) ?? inSight.find((line) => line.dataset.key === tree.selectedID);
  // The line of an open turn sticks to the top, and tells nothing of where the reader is.
  const isStuck = (line) => topOf(line) > topOf(line.parentNode) + 1;
  const anchor = inUse ?? (pane.scrollTop > 0 ? inSight.find((line) => !isStuck(line)) : undefined);
  const before = anchor && topOf(anchor);
  drawAll();
  if (anchor?.isConnected) pane.scrollTop += topOf(anchor) - before;
}

// The start is the first turn, or the one that is running. In one column, a reader who is still above the turns stays there.
function scrollToStart({ runningTurn }) {
  byId("reader").scrollTop = 0;
  const running = [...byId("turns").children].find(({ dataset }) => dataset.key === runningTurn?.key);
  if (running?.previousSibling && !place.turns && !oneColumn.matches) running.scrollIntoView({ block: "start" });
  if (topOf(byId("reader")) < topOf(readerPane())) byId("reader").scrollIntoView();
}

// Scrolls to the selected line, unless it is under the reader's hand, or in sight with room for what opens below it.
function revealLine() {
  const line = selectedLine();
  if (!line || (line === document.activeElement && isInSight(line))) return;
  // A turn's line may be stuck to the top, far from the turn's start.
  const start = line.matches(".turn-line") ? line.parentNode : line;
  const { top, height } = readerPane().getBoundingClientRect();
  const hasRoom = isInSight(line) && topOf(start) >= top && topOf(start) < top + height / 2;
  if (!hasRoom) start.scrollIntoView({ block: "start" });
}

function focusLine(by) {
  const lines = readerLines();
  const current = lines.indexOf(document.activeElement);
  (current < 0 ? lines.find(isInSight) ?? lines[0] : lines[current + by])?.focus();
}
