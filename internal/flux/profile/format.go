package profile

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"reflect"

	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"sigs.k8s.io/json"
)

// formatVersion is the version of the format that this program reads.
const formatVersion = 1

// document is the format of a profile file, as docs/profiles.schema.json states
// it. Versions stay text here, so that a bad one is reported with its field.
type document struct {
	FormatVersion int           `json:"formatVersion"`
	Profiles      []profileSpec `json:"profiles,omitempty"`
	Releases      []releaseSpec `json:"releases,omitempty"`
	Minors        []minorSpec   `json:"minors,omitempty"`
}

type profileSpec struct {
	Name              string          `json:"name"`
	Role              Role            `json:"role"`
	Images            []string        `json:"images,omitempty"`
	Labels            []string        `json:"labels,omitempty"`
	Parts             []string        `json:"parts,omitempty"`
	IgnoredContainers []string        `json:"ignoredContainers,omitempty"`
	ActsInParallel    bool            `json:"actsInParallel,omitempty"`
	Default           bool            `json:"default,omitempty"`
	ServesArtifacts   bool            `json:"servesArtifacts,omitempty"`
	ReceivesEvents    bool            `json:"receivesEvents,omitempty"`
	Services          []string        `json:"services,omitempty"`
	Versions          []traitsSpec    `json:"versions"`
	ProbePaths        []probePathSpec `json:"probePaths,omitempty"`
	APIs              []apiSpec       `json:"apis,omitempty"`
}

// traitsSpec states only what changed: a nil field keeps the value before it.
type traitsSpec struct {
	Since             string  `json:"since"`
	ElectsByDefault   *bool   `json:"electsByDefault,omitempty"`
	ElectionFlag      *string `json:"electionFlag,omitempty"`
	NoElectionFlag    *string `json:"noElectionFlag,omitempty"`
	LockName          *string `json:"lockName,omitempty"`
	LockNameFlag      *string `json:"lockNameFlag,omitempty"`
	LockNamespace     *string `json:"lockNamespace,omitempty"`
	LockNamespaceFlag *string `json:"lockNamespaceFlag,omitempty"`
	LockIsConfigMap   *bool   `json:"lockIsConfigMap,omitempty"`
	ShardsLock        *bool   `json:"shardsLock,omitempty"`
	RetryPeriod       *string `json:"retryPeriod,omitempty"`
	KubernetesMin     *string `json:"kubernetesMin,omitempty"`
	KubernetesBelow   *string `json:"kubernetesBelow,omitempty"`
}

type probePathSpec struct {
	Path       string `json:"path"`
	Since      string `json:"since"`
	ChartSince string `json:"chartSince,omitempty"`
}

type apiSpec struct {
	CRD      string           `json:"crd"`
	Kind     string           `json:"kind,omitempty"`
	Since    string           `json:"since,omitempty"`
	Borrowed bool             `json:"borrowed,omitempty"`
	Versions []apiVersionSpec `json:"versions,omitempty"`
}

type apiVersionSpec struct {
	Name      string `json:"name"`
	Since     string `json:"since,omitempty"`
	RemovedIn string `json:"removedIn,omitempty"`
}

type releaseSpec struct {
	Version     string            `json:"version"`
	Kubernetes  string            `json:"kubernetes"`
	Controllers map[string]string `json:"controllers"`
}

type minorSpec struct {
	Version          string        `json:"version"`
	KubernetesMin    string        `json:"kubernetesMin"`
	KubernetesTested string        `json:"kubernetesTested"`
	RetiredGates     []retiredGate `json:"retiredGates,omitempty"`
}

type retiredGate struct {
	Name        string   `json:"name"`
	Controllers []string `json:"controllers"`
}

// decodeDocument reads the format's version first, since a later format's fields
// would otherwise be reported as misspelt.
func decodeDocument(content []byte) (document, error) {
	var header struct {
		FormatVersion int `json:"formatVersion"`
	}
	if err := json.UnmarshalCaseSensitivePreserveInts(content, &header); err != nil {
		return document{}, explainType(err)
	}
	switch {
	case header.FormatVersion > formatVersion:
		return document{}, fmt.Errorf("it has formatVersion %d, and this plugin reads only %d; update the plugin", header.FormatVersion, formatVersion)
	case header.FormatVersion < formatVersion:
		return document{}, fmt.Errorf("it must state formatVersion: %d", formatVersion)
	}
	var d document
	unknown, err := json.UnmarshalStrict(content, &d)
	if err != nil {
		return document{}, explainType(err)
	}
	if len(unknown) > 0 {
		return document{}, utilerrors.NewAggregate(unknown)
	}
	if len(d.Profiles)+len(d.Releases)+len(d.Minors) == 0 {
		return document{}, errors.New("it holds no profiles, releases or minors")
	}
	return d, nil
}

// explainType rewords a type mismatch without the names of Go types.
func explainType(err error) error {
	var mismatch *stdjson.UnmarshalTypeError
	switch {
	case !errors.As(err, &mismatch):
		return err
	case mismatch.Field == "":
		return fmt.Errorf("it must be a mapping that states formatVersion: %d", formatVersion)
	case mismatch.Type.Kind() == reflect.String && mismatch.Value == "number":
		return fmt.Errorf("%s: a number must be in quotes, or 2.10 would be read as 2.1", mismatch.Field)
	default:
		return fmt.Errorf("%s: unexpected %s", mismatch.Field, mismatch.Value)
	}
}
