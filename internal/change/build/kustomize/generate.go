package kustomize

import (
	"cmp"
	"path"
	"slices"
	"strings"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
)

// generate writes a spec into the root's kustomization. It follows Flux's generator, which works only on disk.
func (r *referrer) generate() ([]byte, error) {
	var k types.Kustomization
	// Unlike kustomize, Flux passes over unknown fields here.
	decode := func(content []byte) error {
		k = types.Kustomization{TypeMeta: types.TypeMeta{APIVersion: types.KustomizationVersion, Kind: types.KustomizationKind}}
		return yaml.Unmarshal(content, &k)
	}
	if fault := parseFault(r.file(), decode); fault != nil {
		return nil, *fault
	}
	switch {
	case r.Generate && len(r.Resources) == 0:
		k.Namespace = "_placeholder"
	case r.Generate:
		k.Resources = r.Resources
	case len(k.Resources) == 0:
		k.BuildMetadata = []string{types.OriginAnnotations}
	}

	spec := r.Spec
	k.Namespace, k.NamePrefix, k.NameSuffix = cmp.Or(spec.TargetNamespace, k.Namespace), cmp.Or(spec.NamePrefix, k.NamePrefix), cmp.Or(spec.NameSuffix, k.NameSuffix)
	for _, patch := range spec.Patches {
		k.Patches = append(k.Patches, types.Patch{Patch: patch.Patch, Target: selector(patch.Target)})
	}
	for _, component := range spec.Components {
		if !isLocal(component) {
			return nil, build.Failure("", "the component %s must be local and relative", withoutCredentials(component))
		}
		k.Components = append(k.Components, component)
	}
	for _, image := range spec.Images {
		k.Images = withImage(k.Images, image, spec.ReplaceImages)
	}
	if len(spec.BuildMetadata) > 0 {
		k.BuildMetadata = spec.BuildMetadata
	}
	return yaml.Marshal(k)
}

func selector(s *fluxkustomize.Selector) *types.Selector {
	if s == nil {
		return nil
	}
	return &types.Selector{
		ResId:         resid.ResId{Gvk: resid.Gvk{Group: s.Group, Version: s.Version, Kind: s.Kind}, Name: s.Name, Namespace: s.Namespace},
		LabelSelector: s.LabelSelector, AnnotationSelector: s.AnnotationSelector,
	}
}

func withImage(images []types.Image, image fluxkustomize.Image, replace bool) []types.Image {
	entry := types.Image{Name: image.Name, NewName: image.NewName, NewTag: image.NewTag, Digest: image.Digest}
	switch i := slices.IndexFunc(images, func(other types.Image) bool { return other.Name == image.Name }); {
	case i < 0:
		images = append(images, entry)
	case replace:
		images[i] = entry
	default:
		images[i].NewName = cmp.Or(image.NewName, images[i].NewName)
		if image.NewTag != "" || image.Digest != "" {
			images[i].NewTag, images[i].Digest = image.NewTag, image.Digest
		}
	}
	return images
}

// isLocal is Flux's test of a component in a spec.
func isLocal(component string) bool {
	component = strings.ToLower(component)
	remote := []string{"git::", "gh:", "ssh://", "https://", "http://", "git@", "github.com:", "github.com/"}
	return !path.IsAbs(strings.TrimPrefix(component, "file://")) &&
		!slices.ContainsFunc(remote, func(prefix string) bool { return strings.HasPrefix(component, prefix) })
}
