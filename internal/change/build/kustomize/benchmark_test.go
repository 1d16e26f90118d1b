package kustomize

import (
	"fmt"
	"testing"
)

// apps has a ConfigMap and a Deployment for each, in a file apiece.
func apps(count int) files {
	content := files{}
	for i := range count {
		web := fmt.Sprint("web", i)
		content["app/"+web+"-settings.yaml"] = configMap(web, "a: b, c: d")
		content["app/"+web+".yaml"] = object("apps/v1", "Deployment", web, fmt.Sprintf(`spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: web, image: "web:${TAG}", envFrom: [{configMapRef: {name: %[1]s}}]}]}`, web))
	}
	return content
}

func BenchmarkBuild(b *testing.B) {
	for _, objects := range []int{2, 20, 1000, 6000} {
		for name, spec := range map[string]string{"plain": "", "namespace": "{targetNamespace: other, postBuild: {substitute: {TAG: v1}}}", "prefix": "namePrefix: a-"} {
			// kustomize itself takes minutes for that.
			if objects > 1000 && name == "prefix" {
				continue
			}
			b.Run(fmt.Sprintf("objects=%d/%s", objects, name), func(b *testing.B) {
				in := inputFor(b, apps(objects/2), spec)
				for b.Loop() {
					if result := mustBuild(b, in); len(result.Objects) != objects {
						b.Fatal(result.Faults)
					}
				}
			})
		}
	}
}

func BenchmarkBuildAgain(b *testing.B) {
	builder, in := NewBuilder(pool), inputFor(b, apps(10))
	for b.Loop() {
		_, err := builder.Build(b.Context(), in)
		must(b, err)
	}
}

func BenchmarkRefusal(b *testing.B) {
	for name, content := range map[string]files{"doubling": doubling(), "list": longList(30_000)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := NewBuilder(pool).Build(b.Context(), inputFor(b, content)); err == nil {
					b.Fatal("it was built")
				}
			}
		})
	}
	for _, atOnce := range []int{4, 100} {
		b.Run(fmt.Sprint("total/at-once=", atOnce), func(b *testing.B) {
			for content := largeFolder(); b.Loop(); {
				buildOnOneFolder(b, content, atOnce)
			}
		})
	}
}
