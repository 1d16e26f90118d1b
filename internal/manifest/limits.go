package manifest

import (
	"io"

	"github.com/fluxverify/kubectl-fluxverify/internal/safeyaml"
)

var errNotYAML = safeyaml.ErrSyntax

// budget limits what one kustomize build reads.
type budget struct{ used safeyaml.Budget }

func (b *budget) read(r io.Reader) ([]byte, error) { return b.used.Read(r) }

func (b *budget) admit(content []byte) error { return b.used.Admit(content) }
