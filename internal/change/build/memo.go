package build

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/sandbox"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

// Key stands for the inputs of some work.
type Key [sha256.Size]byte

// KeyOf is for plain data, of which only the exported fields count.
func KeyOf(inputs ...any) Key {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(inputs); err != nil {
		panic(err)
	}
	return Key(hash.Sum(nil))
}

// Memo does each piece of work once. Of its errors it keeps only a limit, which would be reached again.
type Memo[T any] struct{ outcomes once.Map[Key, T] }

// Get returns the outcome of the work for a key.
func (m *Memo[T]) Get(ctx context.Context, id Key, work func() (T, error)) (none T, _ error) {
	value, err := m.outcomes.DoKeeping(ctx, id, work, func(err error) bool {
		return errors.Is(err, sandbox.ErrLimit) && !errors.Is(err, once.ErrAskAgain)
	})
	if err != nil {
		return none, err
	}
	return value, nil
}
