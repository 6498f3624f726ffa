package filestorageextension

import (
	"fmt"
	"regexp"
	"strings"

	"go.opentelemetry.io/collector/component"
)

// owner is the component that a client is for.
type owner struct {
	kind component.Kind
	id   component.ID
	// name tells apart the clients of one component.
	name string
}

var unsafeInFileName = regexp.MustCompile(`[^\w.-]`)

// fileName is the name that the stock extension documents for a client's database.
func (o owner) fileName() string {
	parts := []string{strings.ToLower(o.kind.String()), o.id.Type().String(), o.id.Name()}
	if o.name != "" {
		parts = append(parts, o.name)
	}
	return unsafeInFileName.ReplaceAllStringFunc(strings.Join(parts, "_"), func(character string) string {
		return fmt.Sprintf("~%04X", []rune(character)[0])
	})
}
