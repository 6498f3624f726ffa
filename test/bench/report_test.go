package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"
)

// quantile is by nearest rank, so it is always a value that was measured.
func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(math.Ceil(q*float64(len(values))))-1]
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

// printCosts takes each row's cost in each round. The first row is the baseline.
func printCosts(to io.Writer, rows []row, costs [][]cost) error {
	seconds := func(c cost) float64 { return c.cpu.Seconds() }
	mebibytes := func(c cost) float64 { return float64(c.peakKiB) / 1024 }
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nMedians of %d rounds, with the lowest and the highest ratio to the same round's baseline.\n", len(costs[0]))
	fmt.Fprintln(table, "processor\tCPU s\tratio\ttarget\tpeak MiB\tratio\ttarget\tspans lost in all")
	for i, r := range rows {
		lost := 0
		for _, c := range costs[i] {
			lost += c.lostSpans
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\n", r.name, cells(costs[i], costs[0], seconds, r.maxCPU), cells(costs[i], costs[0], mebibytes, r.maxMemory), lost)
	}
	return table.Flush()
}

func cells(costs, baselines []cost, measure func(cost) float64, target float64) string {
	var values, ratios []float64
	for round, c := range costs {
		values = append(values, measure(c))
		ratios = append(ratios, measure(c)/measure(baselines[round]))
	}
	goal := "-"
	if target > 0 {
		goal = fmt.Sprintf("%.2f %s", target, verdict(median(ratios) <= target))
	}
	return fmt.Sprintf("%.1f\t%.2f (%.2f-%.2f)\t%s", median(values), median(ratios), slices.Min(ratios), slices.Max(ratios), goal)
}

func TestRatiosAreToTheSameRoundsBaseline(t *testing.T) {
	const mib = 1024
	costs := [][]cost{
		{{10 * time.Second, 100 * mib, 0}, {20 * time.Second, 100 * mib, 0}, {40 * time.Second, 100 * mib, 0}},
		{{30 * time.Second, 120 * mib, 0}, {21 * time.Second, 170 * mib, 2}, {40 * time.Second, 160 * mib, 5}},
	}
	var report strings.Builder
	require.NoError(t, printCosts(&report, []row{baseline, {name: "ours", maxCPU: 1.1, maxMemory: 1.5}}, costs))
	require.Contains(t, strings.Join(strings.Fields(report.String()), " "),
		"ours 30.0 1.05 (1.00-3.00) 1.10 met 160.0 1.60 (1.20-1.70) 1.50 MISSED 7")
}
