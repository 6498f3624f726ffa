// The days that the list is about. They are those of `usage`.

const LAST_WEEK = "last-week";
const RANGES = [[LAST_WEEK, "Last week"], ["7", "7 days"], ["30", "30 days"], ["90", "90 days"], ["all", "All"]];
const MIN_CHART_DAYS = 7;
const MAX_CHART_DAYS = 731;

const chosenDay = () => (new Date(place.day).toJSON()?.slice(0, 10) === place.day ? place.day : "");

// A period has a first and a last day, or "" for no bound. Unless one is chosen, Find looks through all time.
function chosenRange({ isLive, today }) {
  const days = RANGES.find(([each]) => each === place.days)?.[0] ?? (isLive && !currentQuery() ? "30" : "all");
  if (days === "all" || !today) return { days, name: "all time", first: "", last: "" };
  if (days !== LAST_WEEK) return { days, name: `last ${days} days`, first: dayAfter(today, 1 - days), last: "" };
  const sunday = dayAfter(today, -(new Date(today).getUTCDay() || 7));
  return { days, name: "last week", first: dayAfter(sunday, -6), last: sunday };
}

const periodOf = (day) => ({ name: longDay(day), first: day, last: day });
const isWithin = (day, { first, last }) => day >= first && (!last || day <= last);

// The chart's days are the range's, and reach to the chosen one.
function chartDays(spend, today, range) {
  const earliest = range.first || spend.reduce((day, row) => (row.day && row.day < day ? row.day : day), today);
  const [first, last] = [[earliest, chosenDay() || earliest].sort()[0], [range.last || today, chosenDay()].sort()[1]];
  const count = Math.min(Math.max((Date.parse(last) - Date.parse(first)) / DAY_MS + 1, MIN_CHART_DAYS), MAX_CHART_DAYS);
  return Array.from({ length: count }, (_, index) => dayAfter(last, index + 1 - count));
}

function periodLinks({ isLive, today }, range) {
  const recent = isLive ? [[today, "Today"], [dayAfter(today, -1), "Yesterday"]] : [];
  return [
    ...recent.map(([day, name]) => link({ day }, { "aria-current": day === chosenDay(), "data-key": name }, name)),
    ...RANGES.filter(([days]) => isLive || days !== LAST_WEEK)
      .map(([days, name]) => link({ days, day: "" }, { "aria-current": days === range.days && !chosenDay(), "data-key": name }, name)),
  ];
}

// With no day chosen, either direction begins at the chart's last.
function moveDay(direction) {
  const days = [...byId("days").children].map(({ dataset }) => dataset.key);
  const day = chosenDay() ? days[days.indexOf(chosenDay()) + direction] : days.at(-1);
  if (day) go({ day });
}
