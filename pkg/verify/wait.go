package verify

import (
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// Objects names objects of one kind to wait for.
type Objects struct {
	// Kind is a resource or a kind as kubectl takes it, such as deploy or Widget.example.com.
	Kind string
	// Namespace is empty for all of them. A cluster-scoped kind ignores it.
	Namespace string
	// Name is empty for every object that matches Selector. At least one must.
	Name     string
	Selector string
}

func (o *Options) validateObjects() error {
	rest := *o
	rest.Wait, rest.Namespace, rest.Timeout, rest.NoFailFast, rest.Strict = nil, "", 0, false, false
	rest.NoLogs, rest.Fetching = false, nil
	rest.Record, rest.Progress, rest.Caller = nil, nil, Caller{}
	switch {
	case o.Wait == nil:
		return nil
	case len(o.Wait) == 0:
		return waiters.ErrNoObjects
	case !reflect.ValueOf(rest).IsZero():
		return errors.New("objects to wait for cannot be combined with options about Flux")
	}
	for _, objects := range o.Wait {
		if _, err := labels.Parse(objects.Selector); err != nil {
			return fmt.Errorf("the selector %q is not valid: %w", objects.Selector, err)
		}
		switch {
		case objects.Kind == "":
			return fmt.Errorf("%q has no kind", objects.Name)
		case objects.Name != "" && objects.Selector != "":
			return errors.New("a name cannot be combined with a selector")
		case objects.Namespace != "" && len(validation.IsDNS1123Label(objects.Namespace)) > 0:
			return fmt.Errorf("%q is not a valid name for a namespace", objects.Namespace)
		}
	}
	return nil
}

func (o *Options) queries() []model.Query {
	if o.Wait == nil {
		return nil
	}
	return distinct(each(o.Wait, func(objects Objects) model.Query { return model.Query(objects) }))
}
