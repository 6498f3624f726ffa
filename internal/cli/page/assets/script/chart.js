// The chart of cost by day, split by model or project.

const MAX_SERIES = 6;
const MAX_DAY_LABELS = 6;
const MAX_SPACED_DAYS = 100;

// The chart has only the name that the list is narrowed to. The legend has them all, with their cost in the period.
function drawChart(days, spend) {
  const dimension = chosenSplit();
  const series = rankSeries(spend.filter((row) => !chosenDay() || row.day === chosenDay()));
  const colourOf = chooseColours(series);
  const byDay = Map.groupBy(spend.filter((row) => passesName(chosenName(dimension), row.name)), (row) => row.day);
  const top = roundUp(most(days, (day) => totalCost(byDay.get(day) ?? []).usd));
  const partsOn = (day) => [...Map.groupBy(byDay.get(day) ?? [], (row) => colourOf(row.name))]
    .map(([colour, rows]) => ({ colour, cost: totalCost(rows) }))
    .sort((a, b) => a.colour.localeCompare(b.colour));

  byId("days").classList.toggle("dense", days.length > MAX_SPACED_DAYS);
  fill(byId("days"), days.map((day) => dayColumn(day, partsOn(day), top, day === (chosenDay() || days.at(-1)))));
  fill(byId("cost-axis"), [top, top / 2, 0].map((usd) => element("span", {}, top > 0 && (Number.isInteger(top / 2) ? `$${exact(usd)}` : dollars(usd)))));
  const labelled = Math.ceil(days.length / (narrowWindow.matches ? MAX_DAY_LABELS / 2 : MAX_DAY_LABELS));
  fill(byId("day-axis"), days.map((day, index) => (days.length - 1 - index) % labelled === Math.floor(labelled / 2) &&
    element("span", { style: `left: ${(100 * (index + 0.5)) / days.length}%` }, shortDay(day))));
  fill(byId("series"), series.map((each) => legendItem(dimension, each, colourOf(each.name))));
}

const rankSeries = (spend) => [...Map.groupBy(spend, (row) => row.name)].map(([name, rows]) => ({ name, cost: totalCost(rows) })).sort(byCost);

// The dearest get colours. Those go by name and not by rank, so that they stay as the figures change.
function chooseColours(series) {
  const coloured = series.slice(0, MAX_SERIES).map(({ name }) => name).sort();
  return (name) => `series-${coloured.includes(name) ? coloured.indexOf(name) : "rest"}`;
}

function legendItem(dimension, { name, cost }, colour) {
  const isChosen = name === chosenName(dimension);
  const label = name || DIMENSIONS[dimension].unnamed;
  return element("li", { class: colour, "data-key": name },
    link({ [dimension]: isChosen ? "" : name || UNKNOWN }, { "aria-current": isChosen, title: label },
      element("span", {}, label), element("b", {}, money(cost))));
}

function roundUp(value) {
  if (value === 0) return 0;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((factor) => unit * factor >= value * (1 - 1e-9));
}

// Tab reaches one of the days, and the arrow keys the others.
function dayColumn(day, parts, top, isTabStop) {
  const isChosen = day === chosenDay();
  return link({ day: isChosen ? "" : day }, {
    "data-key": day, tabindex: isTabStop ? 0 : -1, "aria-current": isChosen,
    title: joined(longDay(day), parts.length > 0 && money(totalCost(parts))),
  }, parts.map(({ colour, cost }) => cost.usd > 0 && element("span", { class: colour, style: `height: ${(100 * cost.usd) / top}%` })));
}
