package build

import (
	"fmt"
	"testing"
)

// fleet has a root and its Kustomizations, each with 20 objects in a file apiece.
func fleet(kustomizations int) tree {
	files := tree{}
	for k := range kustomizations {
		name := fmt.Sprint("app", k)
		files["root/"+name+".yaml"] = layer(name, "targetNamespace: "+name, "postBuild: {substitute: {TAG: v1}}")
		for i := range 10 {
			web := fmt.Sprint("web", i)
			files[name+"/"+web+"-settings.yaml"] = configMap(web, "a: b, c: d")
			files[name+"/"+web+".yaml"] = object("apps/v1", "Deployment", web, fmt.Sprintf(`spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: web, image: "web:${TAG}", envFrom: [{configMapRef: {name: %[1]s}}]}]}`, web))
		}
	}
	return files
}

// BenchmarkOneChangedFile builds both sides of a change from nothing, and compares them.
func BenchmarkOneChangedFile(b *testing.B) {
	for _, kustomizations := range []int{20, 200} {
		b.Run(fmt.Sprint("kustomizations=", kustomizations), func(b *testing.B) {
			files := fleet(kustomizations)
			before := inputFor(b, layer("root"), "", map[string]tree{"fleet": files})
			after := inputFor(b, layer("root"), "", map[string]tree{"fleet": files.with(tree{"app7/web0-settings.yaml": configMap("web0", "a: c")})})
			b.ReportAllocs()
			for b.Loop() {
				var builder Builder
				if d := Diff(mustBuild(b, &builder, before), mustBuild(b, &builder, after)); len(d.Changes) != 1 {
					b.Fatal(describeDifference(d))
				}
			}
		})
	}
}
