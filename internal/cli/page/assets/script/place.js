// What the page shows is a place, and the place is in the address. So links,
// a reload, Back and Forward all work in the same way.

// The list's choices stay in the address of a session, to be there on return.
const PLACE_FIELDS = ["session", "agent", "step", "sort", "turns", ...LIST_FIELDS];
const THE_LIST = { session: "", agent: "", step: "" };

let place = {};
// Browsers limit how often the address may change, and a held key exceeds that.
let isKeyHeld = false;

function readPlace(hash) {
  const fields = new URLSearchParams(hash.slice(1));
  return Object.fromEntries(PLACE_FIELDS.map((name) => [name, fields.get(name) ?? ""]));
}

// An address is never empty, since that means "wherever the page opens". Nor is it an element's ID, to which the browser would scroll.
function addressOf(change) {
  const fields = Object.entries({ ...place, ...change }).filter(([, value]) => value);
  return `#${new URLSearchParams(fields).toString() || "all"}`;
}

function link(change, attributes, ...children) {
  return element("a", { ...attributes, href: addressOf(change) }, ...children);
}

const placeOf = (agent, step) => ({ agent: agent.id, step: step?.id ?? "" });

// Moves on with no new entry in the browser's history, which only links make.
function go(change) {
  place = { ...place, ...change };
  if (!isKeyHeld) writeAddress();
  show();
}

function writeAddress() {
  history.replaceState(history.state, "", addressOf({}));
}

function listenToAddress() {
  addEventListener("hashchange", () => {
    place = readPlace(location.hash);
    show();
  });
  addEventListener("keydown", ({ repeat }) => (isKeyHeld = repeat), { capture: true });
  addEventListener("keyup", () => {
    if (isKeyHeld) writeAddress();
    isKeyHeld = false;
  });
}
