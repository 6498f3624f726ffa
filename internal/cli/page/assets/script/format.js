// The words for numbers, times and money.

const UNKNOWN = "–";
const DAY_MS = 86400000;

const joined = (...parts) => parts.filter(Boolean).join(" · ");
const exact = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const counted = (n, noun) => `${exact(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = (share) => (share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`);
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const most = (items, value) => items.reduce((highest, item) => Math.max(highest, value(item)), 0);

// Codex's IDs differ at the end.
const shortID = (id) => (id.length > 12 ? `…${id.slice(-8)}` : id);

const tokensOf = (usage) => (usage ? usage.input + usage.output : 0);
const isTimed = (item) => item.from !== undefined;

function duration(ms) {
  if (ms < 999.5) return `${Math.round(ms)}ms`;
  if (ms < 59950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m${two(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h${two((seconds / 60) % 60)}m`;
}

// An axis label keeps every digit, since neighbours may differ in the last.
function offsetLabel(ms) {
  const parts = [[Math.floor(ms / 3600000), "h"], [Math.floor(ms / 60000) % 60, "m"], [Math.round(ms % 60000) / 1000, "s"]];
  return parts.filter(([n]) => n > 0).map(([n, unit]) => n + unit).join(" ") || "0";
}

const DATE = { year: "numeric", month: "short", day: "numeric" };
const MINUTE = { hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZone: "UTC" };
// Times are in the zone of the days, which need not be the browser's.
const timeFormat = (options) => {
  const { format } = new Intl.DateTimeFormat([], { ...DATE, ...MINUTE, ...options });
  return (time, { name, offset_ms }) => `${format(time + offset_ms)} ${name}`;
};
const dateAndMinute = timeFormat({});
const dateAndSecond = timeFormat({ second: "2-digit" });

// A day is a date such as 2026-01-31. It has no zone, and is reckoned with in UTC.
const dayAfter = (day, days) => new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
const dayFormat = (options) => {
  const { format } = new Intl.DateTimeFormat([], { ...options, timeZone: "UTC" });
  return (day) => format(Date.parse(day));
};
const shortDay = dayFormat({ month: "short", day: "numeric" });
const longDay = dayFormat({ ...DATE, weekday: "short" });

function dollarFormat(digits) {
  const { format } = new Intl.NumberFormat("en", { style: "currency", currency: "USD", minimumFractionDigits: digits });
  const least = 10 ** -digits;
  return (usd) => (usd > 0 && usd < least / 2 ? `<${format(least)}` : format(usd));
}
const dollars = dollarFormat(2);
// One model call often costs about a cent.
const fineDollars = dollarFormat(3);

// A cost with a ~ is an estimate, and one with a + leaves out some calls.
function money({ usd, priced, unpriced, unmetered, estimated, partial }, format = dollars) {
  if (priced === 0) return unpriced > 0 ? "no price" : UNKNOWN;
  return (estimated ? "~" : "") + format(usd) + (partial || unpriced + unmetered > 0 ? "+" : "");
}

const COST_PARTS = ["usd", "priced", "unpriced", "unmetered", "estimated", "partial"];
const totalCost = (items) => Object.fromEntries(COST_PARTS.map((part) => [part, sum(items, ({ cost }) => cost[part] ?? 0)]));

const modelLabel = ({ model, effort, tier }) => joined([model, effort].filter(Boolean).join(" "), tier && `${tier} tier`);
