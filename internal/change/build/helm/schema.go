package helm

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// Helm's own validation would read files, dial hosts and compile a schema anew for each release. This uses its library in the same way.

type compiledSchema struct {
	*jsonschema.Schema
	// invalid is why Helm would not compile it.
	invalid error
}

// missingDocument is a URL that a schema refers to.
type missingDocument string

func (url missingDocument) Error() string { return string(url) + " has not been fetched" }

type documents map[string][]byte

func (d documents) Load(url string) (any, error) {
	switch scheme, _, _ := strings.Cut(url, ":"); scheme {
	case "urn":
		return true, nil
	case "http", "https":
		if document, has := d[url]; has {
			return jsonschema.UnmarshalJSON(bytes.NewReader(document))
		}
		return nil, missingDocument(url)
	}
	return nil, errors.New("helm-controller has no such file")
}

func (c *loadedChart) schema(text []byte, fetched documents) (compiledSchema, error) {
	if schema, compiled := c.schemas[&text[0]]; compiled {
		return schema, nil
	}
	schema, err := compileSchema(text, fetched)
	if err == nil {
		c.schemas[&text[0]] = schema
	}
	return schema, err
}

func compileSchema(text []byte, fetched documents) (compiledSchema, error) {
	const url = "file:///values.schema.json"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(fetched)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err == nil {
		err = compiler.AddResource(url, document)
	}
	if err != nil {
		return compiledSchema{invalid: err}, nil
	}
	compiled, err := compiler.Compile(url)
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok && errors.As(load.Err, new(missingDocument)) {
		return compiledSchema{}, load.Err
	}
	return compiledSchema{compiled, err}, nil
}

// validate checks the coalesced values at a path against the schema of a chart, and goes on to its subcharts.
func (a *attempt) validate(c *chartv2.Chart, at field.Path, all map[string]any) error {
	scoped, _ := at.Get(all)
	if len(c.Schema) > 0 && scoped != nil {
		schema, err := a.chart.schema(c.Schema, a.Documents)
		switch {
		case err != nil && a.NotFetched == "":
			return err
		case err != nil:
			a.gaps = append(a.gaps, fmt.Sprintf("the values were not checked against the chart's schema, which needs %s, and fetching is turned off", a.NotFetched))
		case schema.invalid != nil && a.Helm.LaxSchemas:
			a.gaps = append(a.gaps, "the values were not checked against the chart's schema, which only an older Helm can read")
		case schema.invalid != nil:
			a.problems = append(a.problems, problem{cause: badChart, message: fmt.Sprintf("the schema of chart %s is not valid: %v", c.Name(), schema.invalid)})
		default:
			if refused, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(scoped)); ok {
				a.addViolations(refused, at, all)
			}
		}
	}
	for _, child := range c.Dependencies() {
		if err := a.validate(child, at.Child(child.Name()), all); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) addViolations(refused *jsonschema.ValidationError, at field.Path, all map[string]any) {
	violations := a.violations(refused, at, all)
	if len(violations) == 0 {
		a.schemaUnsure = true
	}
	slices.Sort(violations)
	for _, violation := range slices.Compact(violations) {
		a.problems = append(a.problems, problem{cause: schemaViolation, message: violation})
	}
}

// violations returns what the schema refuses, whatever the unknown values may be.
func (a *attempt) violations(e *jsonschema.ValidationError, at field.Path, all map[string]any) (found []string) {
	path := resolve(at, e.InstanceLocation, all)
	switch failed := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			found = append(found, a.violations(cause, at, all)...)
		}
		return found
	case *kind.AnyOf, *kind.OneOf:
		// The branch that came closest says best what is wrong.
		for i, cause := range e.Causes {
			if branch := a.violations(cause, at, all); i == 0 || len(branch) < len(found) || len(branch) == len(found) && depth(cause) > depth(e.Causes[i-1]) {
				found = branch
			}
		}
		if len(e.Causes) > 0 {
			return found
		}
	case *kind.AdditionalProperties:
		for _, key := range failed.Properties {
			if !a.values.hasStandIn(key) {
				found = append(found, path.Child(key).String()+" is not allowed")
			}
		}
		return found
	}
	if a.violationRestsOnUnknown(e, path) {
		return nil
	}
	return []string{strings.TrimPrefix(path.String()+": ", ": ") + describe(e.ErrorKind)}
}

func (a *attempt) violationRestsOnUnknown(e *jsonschema.ValidationError, path field.Path) bool {
	v := a.values
	value, _ := path.Get(v.set)
	// A hidden source can add to a map, and fill in what the release leaves out. It cannot reach into a list that the release sets.
	open := len(v.hidden) > 0 && (value == nil || !slices.ContainsFunc(path, func(step field.Step) bool { return step.InList }))
	switch refused := e.ErrorKind.(type) {
	case *kind.PropertyNames:
		return v.hasStandIn(refused.Property)
	case *kind.Required, *kind.Dependency, *kind.DependentRequired, *kind.MinProperties:
		return open
	case *kind.Not, *kind.OneOf, *kind.Contains, *kind.UniqueItems:
		return open || slices.ContainsFunc(v.unknown, path.Overlaps)
	}
	return open && isBlank(value) || slices.ContainsFunc(v.unknown, path.Within)
}

func depth(e *jsonschema.ValidationError) int {
	deepest := len(e.InstanceLocation)
	for _, cause := range e.Causes {
		deepest = max(deepest, depth(cause))
	}
	return deepest
}

// describe leaves out the refused text, which may be a password.
func describe(refused jsonschema.ErrorKind) string {
	switch refused := refused.(type) {
	case *kind.Pattern:
		return "does not match " + refused.Want
	case *kind.Format:
		return "is not a valid " + refused.Want
	case *kind.FalseSchema:
		return "is not allowed"
	}
	return refused.LocalizedString(message.NewPrinter(language.English))
}

// resolve turns the tokens of a JSON pointer into a path.
func resolve(path field.Path, tokens []string, root any) field.Path {
	for _, token := range tokens {
		parent, _ := path.Get(root)
		if _, isList := parent.([]any); isList {
			i, _ := strconv.Atoi(token)
			path = path.Index(i)
		} else {
			path = path.Child(token)
		}
	}
	return path
}
