package helm

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// question is a call of lookup.
type question struct{ APIVersion, Kind, Namespace, Name string }

func (q question) String() string {
	return strings.TrimSuffix(model.Ref{Kind: q.Kind, Namespace: q.Namespace, Name: q.Name}.String(), "/")
}

func (q question) isSecret() bool {
	return strings.EqualFold(q.Kind, "Secret") && !strings.Contains(strings.TrimPrefix(q.APIVersion, "/"), "/")
}

func (q question) list(items []any) map[string]any {
	return map[string]any{"apiVersion": q.APIVersion, "kind": q.Kind + "List", "metadata": map[string]any{}, "items": items}
}

// lookup is a question with its answer.
type lookup struct {
	Question question
	JSON     []byte
	Unknown  bool
}

// lookup is the template function. It goes on past a question that has no answer yet, so that one round gathers most of them.
func (a *attempt) lookup(apiVersion, kind, namespace, name string) (found map[string]any, err error) {
	q := question{apiVersion, kind, namespace, name}
	i := slices.IndexFunc(a.Lookups, func(l lookup) bool { return l.Question == q })
	switch {
	case q.isSecret() || a.values.hasStandIn(q.String()) || i >= 0 && a.Lookups[i].Unknown:
		if !slices.Contains(a.unknownLookups, q) {
			a.unknownLookups = append(a.unknownLookups, q)
		}
		if a.guess.found > 0 {
			return a.imagine(q), nil
		}
	case i >= 0:
		err = utiljson.Unmarshal(a.Lookups[i].JSON, &found)
		return found, err
	case !slices.Contains(a.questions, q) && len(a.questions) <= maxLookups:
		a.questions = append(a.questions, q)
	}
	if name == "" {
		return q.list([]any{}), nil
	}
	return map[string]any{}, nil
}

// imagine returns what an unknown lookup might find: an object with every key that the chart may ask it for.
func (a *attempt) imagine(q question) map[string]any {
	keys := slices.Concat(a.chart.vocabulary().dataKeys, a.renderedKeys)
	for _, set := range []map[string]any{a.chart.defaults(), a.values.set} {
		for path, value := range scalars(set) {
			if text, _ := value.(string); text != "" && strings.Contains(strings.ToLower(path.String()), "key") {
				keys = append(keys, text)
			}
		}
	}
	data := map[string]any{}
	for _, key := range keys {
		value := newStandIn(fmt.Sprint(q, key, a.guess.found))
		if q.isSecret() {
			value = base64.StdEncoding.EncodeToString([]byte(value))
		}
		data[key] = value
	}
	object := map[string]any{
		"apiVersion": q.APIVersion, "kind": q.Kind, "data": data, "spec": map[string]any{}, "status": map[string]any{},
		"metadata": map[string]any{
			"name": cmp.Or(q.Name, "unknown"), "namespace": q.Namespace, "uid": newStandIn(fmt.Sprint(q, a.guess.found)),
			"labels": map[string]any{}, "annotations": map[string]any{},
		},
	}
	if q.Name == "" {
		return q.list([]any{object})
	}
	return object
}
