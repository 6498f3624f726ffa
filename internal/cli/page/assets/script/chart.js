// The chart of cost by day, split by model or project.

const MAX_SERIES = 6;
const MAX_DAY_LABELS = 6;
const MAX_SPACED_DAYS = 100;

// spend has costs by day and series, and shown is the part of it in the chosen period. nameOf tells a row's series.
function drawChart(days, spend, shown, nameOf) {
  const series = chooseSeries(shown, nameOf);
  const seriesOf = (row) => series.find(({ name }) => name === nameOf(row)) ?? series.at(-1);
  const byDay = Map.groupBy(spend, (row) => row.day);
  const top = roundUp(most(days, (day) => totalCost(byDay.get(day) ?? []).usd));
  const split = (rows) => {
    const parts = Map.groupBy(rows, seriesOf);
    return series.filter((each) => parts.has(each)).map((each) => ({ ...each, cost: totalCost(parts.get(each)) }));
  };

  byId("days").classList.toggle("dense", days.length > MAX_SPACED_DAYS);
  fill(byId("days"), days.map((day) => dayColumn(day, split(byDay.get(day) ?? []), top)));
  fill(byId("cost-axis"), [top, top / 2, 0].map((usd) => element("span", {}, top > 0 && (Number.isInteger(top / 2) ? `$${exact(usd)}` : dollars(usd)))));
  const labelled = Math.ceil(days.length / (narrowWindow.matches ? MAX_DAY_LABELS / 2 : MAX_DAY_LABELS));
  fill(byId("day-axis"), days.map((day, index) => (days.length - 1 - index) % labelled === Math.floor(labelled / 2) &&
    element("span", { style: `left: ${(100 * (index + 0.5)) / days.length}%` }, shortDay(day))));
  fill(byId("series"), split(shown).sort(byCost).map(({ name, title, colour, cost }) =>
    element("li", { class: colour, "data-key": name }, element("span", { title: title ?? name }, name), element("b", {}, money(cost)))));
}

// Colours go by name and not by rank, so that they stay as the figures change. The last is also for those of other days.
function chooseSeries(spend, nameOf) {
  const ranked = [...Map.groupBy(spend, nameOf)].map(([name, rows]) => ({ name, usd: totalCost(rows).usd })).sort((a, b) => b.usd - a.usd);
  const named = ranked.slice(0, MAX_SERIES).map(({ name }) => name).sort();
  const rest = ranked.slice(MAX_SERIES).map(({ name }) => name);
  return named.map((name, index) => ({ name, colour: `series-${index}` }))
    .concat({ name: rest.length === 1 ? rest[0] : `${exact(rest.length)} others`, title: rest.join(", "), colour: "series-rest" });
}

function roundUp(value) {
  if (value === 0) return 0;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((factor) => unit * factor >= value * (1 - 1e-9));
}

function dayColumn(day, parts, top) {
  const isChosen = day === chosenDay();
  return link({ day: isChosen ? "" : day }, {
    "data-key": day, tabindex: -1, "aria-current": isChosen,
    title: joined(longDay(day), parts.length > 0 && money(totalCost(parts))),
  }, parts.map(({ colour, cost }) => cost.usd > 0 && element("span", { class: colour, style: `height: ${(100 * cost.usd) / top}%` })));
}
