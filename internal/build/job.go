package build

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
)

// job is the build of one Kustomization.
type job struct {
	id         ID
	definition *Object
	parent     *job
	spec       kustomizationSpec
	artifact   *artifact
	variables  variables
	// settings is a digest of all inputs but the files.
	settings [sha256.Size]byte
	outcome  *outcome
}

// inputs decide the outcome of a job.
type inputs struct{ settings, files [sha256.Size]byte }

// prepare gathers the inputs that come from other objects. If that fails, the job has its outcome.
func (j *job) prepare(ctx context.Context, s *sources, strict bool) {
	var err error
	if j.spec, err = decodeField[kustomizationSpec](j.definition, "spec"); err == nil {
		j.artifact, err = s.artifact(ctx, j.source())
	}
	if err == nil {
		j.variables, err = loadVariables(ctx, s.cluster, j.definition, j.spec.PostBuild, strict)
	}
	if j.definition.Encrypted {
		err = Gap{j.id, j.definition.File, "it is encrypted with SOPS"}
	}
	var spec []byte
	if err == nil {
		spec, err = json.Marshal(j.definition.Manifest.Object["spec"])
	}
	if err != nil {
		j.outcome = new(outcome).add(err)
	}
	j.settings = sha256.Sum256(fmt.Appendf(spec, "%#v %v", j.variables, err))
}

func (j *job) source() ID { return j.spec.SourceRef.in(sourceGroup, j.id.Namespace) }

func (j *job) run(ctx context.Context, b *Builder) *outcome {
	definition, err := withoutMissingComponents(j.definition.Manifest, j.spec, j.artifact)
	if err != nil {
		return new(outcome).add(err)
	}
	files, err := load(ctx, j.artifact, within(j.spec.Path), definition)
	if err != nil {
		return new(outcome).add(err)
	}
	key := inputs{j.settings, files.digest()}
	if earlier, found := b.outcomes.Load(key); found {
		return earlier.(*outcome)
	}
	var result *outcome
	if manifests, err := files.build(ctx); err != nil {
		result = new(outcome).add(err)
	} else {
		result = finish(manifests, j.spec, j.variables)
	}
	if ctx.Err() == nil {
		b.outcomes.Store(key, result)
	}
	return result
}

func (j *job) result(parent *Kustomization) *Kustomization {
	k := &Kustomization{
		ID: j.id, Definition: j.definition, Parent: parent, Source: j.source(), KubeConfig: j.spec.kubeConfig(j.id.Namespace),
		Built: j.outcome.built, Objects: j.outcome.objects,
	}
	k.NotChecked = append(k.NotChecked, j.outcome.gaps...)
	if k.Remote() {
		k.NotChecked = append(k.NotChecked, Gap{Message: "it applies to another cluster"})
	}
	for _, fault := range j.outcome.faults {
		fault.Kustomization = j.id
		if fault.File == "" {
			fault.File = j.definition.File
		}
		if names := j.unknownInSpec(); len(names) > 0 && !k.Built && fault.Reason != LimitExceeded {
			// With the real values, the path or the patch may well be right.
			k.NotChecked = append(k.NotChecked, Gap{j.id, j.definition.File, "its build depends on the unknown values of " + strings.Join(names, ", ")})
		} else {
			k.Faults = append(k.Faults, fault)
		}
	}
	return k
}

// unknownInSpec returns the unknown variables that were left in the spec, other than in inline values.
func (j *job) unknownInSpec() []string {
	spec, _ := decodeField[map[string]json.RawMessage](j.definition, "spec")
	if j.spec.PostBuild != nil {
		spec["postBuild"], _ = json.Marshal(j.spec.PostBuild.SubstituteFrom)
	}
	text, _ := json.Marshal(spec)
	return leftIn(string(text), j.definition.UnknownVariables)
}
