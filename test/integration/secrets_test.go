package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// secretForms are how programs and errors print a secret.
var secretForms = []string{
	`"password" : "%s"`, `password:   %s`, `:password=>"%s"`, `"secret":"%s"`, `PRIVATE_KEY=%s`, `DB_PASS=%s`, `SECRET_KEY_BASE=%s`,
	`sk_live_%s`, `hvs.%s`, `app:%s@tcp(db:3306)/app`, `https://git:%s@git.example/fleet.git`, `Authorization: Bearer %s`,
	`spec.template: Invalid value: {"Env":[{"Name":"ANY","Value":"%s"}]}: field is immutable`,
	`.stringData.any: expected string, got &value.valueUnstructured{Value:"%s"}`,
}

func TestAPlantedSecretIsInNoOutput(t *testing.T) {
	t.Parallel()
	c, tenant := fullCluster(t, "secrets")
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	planted := map[string]string{}
	// A spec can hold a secret in any form. Free text is masked by what stands around it.
	bare := func(place string) string {
		secret := fmt.Sprintf("Zq%016xK%016x", random.Uint64(), random.Uint64())
		planted[secret] = place
		return secret
	}
	inText := func(place string) string {
		var words []string
		for _, i := range random.Perm(len(secretForms))[:4] {
			words = append(words, fmt.Sprintf(secretForms[i], bare(place+", as "+secretForms[i])))
		}
		return "it failed with " + strings.Join(words, " and ")
	}
	patch := func(resource schema.GroupVersionResource, name, format string, values ...any) {
		var status []string
		if strings.HasPrefix(format, `{"status"`) {
			status = []string{"status"}
		}
		_, err := c.server.dynamic.Resource(resource).Namespace(tenant.Namespace).Patch(ctx, name, types.MergePatchType, fmt.Appendf(nil, format, values...), metav1.PatchOptions{}, status...)
		must(t, err)
	}
	const failure = `{"status":{"conditions":[{"type":"Ready","status":"False","reason":"Failed","observedGeneration":2,"message":%q}]}}`
	for _, o := range []struct {
		resource   schema.GroupVersionResource
		name, spec string
	}{
		{schema.GroupVersionResource{Group: "source.toolkit.fluxcd.io", Version: "v1", Resource: "gitrepositories"}, "config", `{"url":"https://%s@git.example/a.git"}`},
		{schema.GroupVersionResource{Group: "kustomize.toolkit.fluxcd.io", Version: "v1", Resource: "kustomizations"}, "infra", `{"postBuild":{"substitute":{"A":%q}}}`},
		{schema.GroupVersionResource{Group: "helm.toolkit.fluxcd.io", Version: "v2", Resource: "helmreleases"}, "queue", `{"values":{"a":%q}}`},
		{schema.GroupVersionResource{Group: "gadgets.example.com", Version: "v1", Resource: "gadget0s"}, "gadget", `{"a":%q}`},
	} {
		patch(o.resource, o.name, `{"metadata":{"annotations":{"a":%q}},"spec":`+o.spec+`}`, bare("an annotation of "+o.name), bare("the spec of "+o.name))
		patch(o.resource, o.name, failure, inText("the status of "+o.name))
	}

	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "lone", Annotations: map[string]string{"a": bare("an annotation of a pod")}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "app", Image: "app", Command: []string{"run", bare("a command")}, Args: []string{"--any=" + bare("an argument")},
			Env: []corev1.EnvVar{{Name: "ANY", Value: bare("a variable")}},
			ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{
				Port: intstr.FromInt32(80), HTTPHeaders: []corev1.HTTPHeader{{Name: "Any", Value: bare("a probe's header")}},
			}}},
		}}},
	}
	pod, err := c.server.client.CoreV1().Pods(tenant.Namespace).Create(ctx, pod, metav1.CreateOptions{})
	must(t, err)
	_, err = c.server.client.CoreV1().Events(tenant.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: "lone"}, Type: corev1.EventTypeWarning, Reason: "Unhealthy", Message: inText("an event"),
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
	}, metav1.CreateOptions{})
	must(t, err)
	key := "-----BEGIN PRIVATE KEY-----\n" + bare("the body of a key") + "\n-----END PRIVATE KEY-----\n"
	helm := c.flux.Workload(flux.Helm)
	helm.Container().Env = append(helm.Container().Env, corev1.EnvVar{Name: "ANY", Value: bare("a controller's variable")})
	helm.CrashLoop(node.Crash{ExitCode: 1, Reason: "Error"}, key+"panic: "+inText("a log")+"\n")

	outputs, only := map[string]string{}, []string{"--only", tenant.Namespace, "--timeout=0"}
	for name, args := range map[string][]string{
		"managed":   only,
		"wait":      {"wait", "--namespace", tenant.Namespace, "pods,gadget0s,helmreleases", "--all", "--timeout=0"},
		"baseline":  append([]string{"baseline", filepath.Join(c.home, "baseline.json")}, only...),
		"preflight": {"preflight", "--to=v2.9.4"},
	} {
		recording := filepath.Join(c.home, name+".jsonl")
		o := c.run(slices.Concat(c.flags, args, []string{"--record", recording})...)
		stored, err := os.ReadFile(recording)
		if err != nil {
			t.Fatalf("%s: %v\n%s", name, err, o.stderr)
		}
		outputs[name], outputs[name+"'s recording"] = o.stdout+o.stderr, string(stored)
		for _, format := range []string{"json", "yaml", "junit", "markdown"} {
			outputs[name+" as "+format] = c.run("replay", recording, "--output="+format).stdout
		}
	}
	baseline, err := os.ReadFile(filepath.Join(c.home, "baseline.json"))
	must(t, err)
	outputs["the baseline"] = string(baseline)

	expectMentions(t, "the report", outputs["managed as json"], "panic: it failed with", "HelmRelease/"+tenant.Namespace+"/queue")
	expectMentions(t, "the report", outputs["wait as json"], "Gadget0/"+tenant.Namespace+"/gadget", "Pod/"+tenant.Namespace+"/lone")
	for name, output := range outputs {
		for secret, place := range planted {
			if strings.Contains(output, secret) {
				t.Errorf("%s has the secret from %s", name, place)
			}
		}
	}
}
