package schema

import (
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

func declaresFields(s *structuralschema.Structural, at field.Path) bool {
	for _, step := range at {
		s = below(s, step)
	}
	return s != nil && len(s.Properties) > 0
}

// below returns the schema of a field or an item, or nil.
func below(s *structuralschema.Structural, step field.Step) *structuralschema.Structural {
	if s == nil {
		return nil
	}
	switch property, declared := s.Properties[step.Key]; {
	case step.InList:
		return s.Items
	case declared:
		return &property
	case s.AdditionalProperties != nil:
		return s.AdditionalProperties.Structural
	}
	return nil
}

// findNulls leaves out an item of a list, which nothing drops.
func (c *Conformance) findNulls(at field.Path, value any, s *structuralschema.Structural) {
	if s == nil {
		return
	}
	switch value := value.(type) {
	case nil:
		if (s.Type != "" || s.XIntOrString) && !s.Nullable && s.Default.Object == nil && !at[len(at)-1].InList {
			c.Nulls = append(c.Nulls, at.String())
		}
	case []any:
		for i, item := range value {
			c.findNulls(at.Index(i), item, s.Items)
		}
	case map[string]any:
		for key, item := range value {
			c.findNulls(at.Child(key), item, below(s, field.Step{Key: key}))
		}
	}
}

// spendOnDefaults takes from a budget each value that defaulting would add, and stops when that is spent.
func spendOnDefaults(budget int, value any, s *structuralschema.Structural, isAdded bool) int {
	if value == nil && s != nil {
		value, isAdded = s.Default.Object, true
	}
	if isAdded {
		budget--
	}
	if budget < 0 {
		return budget
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			budget = spendOnDefaults(budget, item, below(s, field.Step{InList: true}), isAdded)
		}
	case map[string]any:
		for key, item := range value {
			budget = spendOnDefaults(budget, item, below(s, field.Step{Key: key}), isAdded)
		}
		if s == nil {
			break
		}
		for key, property := range s.Properties {
			if _, isSet := value[key]; !isSet && property.Default.Object != nil {
				budget = spendOnDefaults(budget, nil, below(s, field.Step{Key: key}), true)
			}
		}
	}
	return budget
}
