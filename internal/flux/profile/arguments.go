package profile

import (
	"sync"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Arguments are all that one version of a controller accepts on its command line.
type Arguments struct {
	// Flags are long names without dashes.
	Flags sets.Set[string]
	// Types has those of Flags whose values can be checked.
	Types map[string]ValueType
	Gates sets.Set[string]
}

// argumentRows has the columns controller, type, name and versions. The type is
// read, gate, a ValueType, or flag for a flag of any other type.
var argumentRows = sync.OnceValue(func() [][]string { return table("data/arguments.csv")[1:] })

// Arguments returns the flags and feature gates of a Flux controller, and false
// unless the source of that exact version was read in full.
func (r *Registry) Arguments(controller string, version *semver.Version) (Arguments, bool) {
	if version == nil {
		return Arguments{}, false
	}
	arguments, read := Arguments{Flags: sets.New[string](), Types: map[string]ValueType{}, Gates: sets.New[string]()}, false
	for _, row := range argumentRows() {
		if row[0] != controller || !must(semver.NewConstraint(row[3])).Check(version) {
			continue
		}
		switch row[1] {
		case "read":
			read = true
		case "flag":
			arguments.Flags.Insert(row[2])
		case "gate":
			arguments.Gates.Insert(row[2])
		default:
			arguments.Flags.Insert(row[2])
			arguments.Types[row[2]] = ValueType(row[1])
		}
	}
	if !read {
		return Arguments{}, false
	}
	return arguments, true
}
