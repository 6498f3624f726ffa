// The time that the list is about. The server reads a range's bounds as it does --since and --until.

const ALL_TIME = "all";
const RANGES = [
  { label: "Plan window", name: "the plan's current window", since: "plan", until: "" },
  { label: "This week", name: "this week", since: "week", until: "" },
  { label: "Last week", name: "last week", since: "last-week", until: "week" },
  { label: "This month", name: "this month", since: "month", until: "" },
  { label: "Last month", name: "last month", since: "last-month", until: "month" },
  { label: "7 days", name: "last 7 days", since: "7d", until: "" },
  { label: "30 days", name: "last 30 days", since: "30d", until: "" },
  { label: "All", name: "all time", since: "", until: "" },
];
const MIN_CHART_DAYS = 7;
const MAX_CHART_DAYS = 731;

const asDay = (text) => (new Date(text).toJSON()?.slice(0, 10) === text ? text : "");
const chosenDay = () => asDay(place.day);

// Unless a range is chosen, Find looks through all time. A file has no clock, and so takes only dates.
function chosenRange({ isLive }) {
  if (!isLive) return { since: asDay(place.since), until: asDay(place.until) };
  if (!place.since && !place.until && !currentQuery()) return { since: "30d", until: "" };
  return { since: place.since === ALL_TIME ? "" : place.since, until: place.until };
}

const isSameRange = (a, b) => a.since === b.since && a.until === b.until;
const isWithin = (day, { first, last }) => day >= first && (!last || day <= last);

function periodName(source, { first, last }) {
  if (chosenDay()) return longDay(chosenDay());
  const known = RANGES.find((range) => isSameRange(range, chosenRange(source)));
  if (known) return known.name;
  if (!last) return `since ${shortDay(first)}`;
  return first ? `${shortDay(first)} to ${shortDay(last)}` : `until ${shortDay(last)}`;
}

// The chart's days are the range's, and reach to the chosen one.
function chartDays({ spend, first, last }, today) {
  const earliest = first || spend.reduce((day, row) => (row.day && row.day < day ? row.day : day), last || today);
  const from = [earliest, chosenDay() || earliest].sort()[0];
  const to = [last || today, chosenDay()].sort()[1];
  const count = Math.min(Math.max((Date.parse(to) - Date.parse(from)) / DAY_MS + 1, MIN_CHART_DAYS), MAX_CHART_DAYS);
  return Array.from({ length: count }, (_, index) => dayAfter(to, index + 1 - count));
}

function drawPeriod(source, listing) {
  const { isLive, today, state } = source;
  const chosen = chosenRange(source);
  const days = isLive ? [["Today", today], ["Yesterday", dayAfter(today, -1)]] : [];
  const isOffered = ({ since }) => (since === "plan" ? state.has_plan_window : isLive || !since);
  const choice = (label, change, isChosen) => link(change, { "aria-current": isChosen, "data-key": label }, label);
  fill(byId("ranges"),
    days.map(([label, day]) => choice(label, { day }, day === chosenDay())),
    RANGES.filter(isOffered).map((range) =>
      choice(range.label, { since: range.since || ALL_TIME, until: range.until, day: "" }, isSameRange(range, chosen) && !chosenDay())));
  showDate("first-day", chosenDay() || listing.first || (today && chartDays(listing, today)[0]));
  showDate("last-day", chosenDay() || listing.last || today);
}

// The dates are left alone while one is being typed.
function showDate(id, day = "") {
  if (byId("dates").contains(document.activeElement)) return;
  byId(id).value = day;
  byId(id).setCustomValidity("");
}

// With no day chosen, either direction begins at the chart's last.
function moveDay(direction) {
  const days = [...byId("days").children].map(({ dataset }) => dataset.key);
  const day = chosenDay() ? days[days.indexOf(chosenDay()) + direction] : days.at(-1);
  if (day) go({ day });
}

function listenToDates() {
  const [first, last] = [byId("first-day"), byId("last-day")];
  byId("dates").addEventListener("change", () => {
    last.setCustomValidity(last.value && last.value < first.value ? "The last day is before the first." : "");
    if (!first.validity.valid || !last.validity.valid) return;
    go({ since: first.value || ALL_TIME, until: last.value && dayAfter(last.value, 1), day: "" });
  });
  // The arrow keys belong to the date that has the focus.
  byId("dates").addEventListener("keydown", (event) => event.stopPropagation());
}
