package price

import (
	"cmp"
	"maps"
	"os"
	"slices"
)

const (
	// maxPeriods bounds the prices that are kept of a model. Past it, the oldest goes.
	maxPeriods = 100
	// maxModels is the size up to which a list keeps the models that its source has dropped.
	maxModels = 50_000
)

// After returns a fresh download together with what the file of earlier ones knows of earlier days.
// A file that is missing or damaged knows nothing.
func (l *List) After(path string) *List {
	text, err := os.ReadFile(path)
	if err != nil {
		return l
	}
	earlier, err := parseList(text)
	if err != nil {
		return l
	}
	all := maps.Clone(l.byName)
	for _, name := range slices.Sorted(maps.Keys(earlier.byName)) {
		past := earlier.byName[name]
		for i := range past {
			past[i].Source = cmp.Or(past[i].Source, earlier.Source)
		}
		fresh, isListed := l.byName[name]
		switch {
		case isListed:
			all[name] = past.followedBy(fresh.latest())
		case len(all) < maxModels:
			all[name] = past
		}
	}
	var models []listedModel
	for _, name := range slices.Sorted(maps.Keys(all)) {
		models = append(models, listedModel{[]string{name}, all[name]})
	}
	return newList(l.Source, models)
}

// followedBy adds a period, which replaces any that began on its day or later. It does not change the receiver.
func (all periods) followedBy(fresh period) periods {
	kept := slices.DeleteFunc(slices.Clone(all), func(p period) bool { return !p.From.Before(fresh.From) })
	if len(kept) > 0 && kept.latest().costsAs(fresh) {
		fresh.From = kept.latest().From
		kept = kept[:len(kept)-1]
	}
	kept = append(kept, fresh)
	return kept[max(0, len(kept)-maxPeriods):]
}
