package schema

import (
	"fmt"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// fieldOfType is a field by its name in JSON.
type fieldOfType struct {
	parent reflect.Type
	name   string
}

// valueRules has the names and ports that the API server refuses wherever their type is used.
// Its own validation is in k8s.io/kubernetes, which is no library.
var valueRules = map[fieldOfType]func(string) []string{
	{reflect.TypeFor[corev1.Container](), "name"}:              validation.IsDNS1123Label,
	{reflect.TypeFor[corev1.Volume](), "name"}:                 validation.IsDNS1123Label,
	{reflect.TypeFor[corev1.ServicePort](), "name"}:            validation.IsDNS1123Label,
	{reflect.TypeFor[corev1.ContainerPort](), "name"}:          validation.IsValidPortName,
	{reflect.TypeFor[corev1.ContainerPort](), "containerPort"}: validation.IsValidPortName,
	{reflect.TypeFor[corev1.ContainerPort](), "hostPort"}:      validation.IsValidPortName,
	{reflect.TypeFor[corev1.ServicePort](), "port"}:            validation.IsValidPortName,
	{reflect.TypeFor[corev1.ServicePort](), "targetPort"}:      validation.IsValidPortName,
	{reflect.TypeFor[corev1.HTTPGetAction](), "port"}:          validation.IsValidPortName,
	{reflect.TypeFor[corev1.TCPSocketAction](), "port"}:        validation.IsValidPortName,
}

// checkValue is for a value of the right type. A string goes by its rule, a number is a port, and a zero value may get a default.
func (t *typeCheck) checkValue(at field.Path, value any, of fieldOfType) {
	rule := valueRules[of]
	if rule == nil || value == nil || reflect.ValueOf(value).IsZero() {
		return
	}
	var problems []string
	switch value := value.(type) {
	case string:
		problems = rule(value)
	case int64:
		problems = validation.IsValidPortNum(int(value))
	}
	if len(problems) > 0 {
		t.wrong = append(t.wrong, mismatch{at, fmt.Sprintf("Invalid value: %#v: %s", value, strings.Join(problems, "; "))})
	}
}
