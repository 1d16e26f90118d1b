package predict

import (
	"cmp"
	"errors"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/kustomize"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// checkFiles warns of a manifest that the change adds or edits in a folder that Flux builds, and that no build reads.
func (c *checker) checkFiles() {
	read, unused := sets.New[string](), map[string]model.Ref{}
	for _, a := range c.To.Appliers {
		read.Insert(a.Read...)
	}
	for _, a := range state.Sorted(c.To.Appliers) {
		if a.Release != nil || !a.Builds() {
			c.checkHidden(a, read)
			continue
		}
		for _, name := range c.ChangedFiles(a) {
			e, err := a.Tree.Stat(name)
			if err != nil || read.Has(e.Origin) || !isYAML(name) || !isInBuiltFolder(a, name, e.Origin) || c.mayBeRead(a.Tree, name) {
				continue
			}
			if content, err := a.Tree.ReadFile(name); err != nil {
				c.unverified(a.Ref, err, "a file could not be read")
			} else if _, noted := unused[e.Origin]; kustomize.IsManifest(content) && (!noted || source.Within(a.Paths[0], name)) {
				unused[e.Origin] = a.Ref
			}
		}
	}
	for file, applier := range unused {
		f := c.fault(cause.FileNotUsed, applier, "no build reads %s", file)
		f.Origin = file
		c.predict(f)
	}
}

// checkHidden is for a Kustomization that could not be built, with no cluster to show the others that it brings. A file that no build has read may be theirs.
func (c *checker) checkHidden(a *state.Applier, read sets.Set[string]) {
	isRoot := c.To.Parent(a.Ref) == nil
	if a.Release != nil || a.Live != nil || c.Rebuilds(a) || (a.Err == nil && !isRoot) ||
		!slices.ContainsFunc(c.ChangedFiles(a), func(name string) bool { return isYAML(name) && !read.Has(name) }) {
		return
	}
	c.explain(a, cmp.Or(a.Err, errors.New("it does not build, so what the change does to the Kustomizations that it brings is not known")))
}

func isYAML(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

// isInBuiltFolder reports whether a file lies in a Kustomization's own folder, or beside the kustomization of one of its bases.
func isInBuiltFolder(a *state.Applier, name, origin string) bool {
	return source.Within(a.Paths[0], name) || slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(file string) bool {
		return slices.Contains(a.Read, path.Join(path.Dir(origin), file))
	})
}

// mayBeRead reports whether a file is part of a chart, or lies in the folder of a build that did not get through.
func (c *checker) mayBeRead(tree *source.Tree, name string) bool {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if _, err := tree.Stat(path.Join(folder, "Chart.yaml")); err == nil {
			return true
		}
	}
	for _, a := range c.To.Appliers {
		if (a.Release != nil || !a.Builds()) && slices.ContainsFunc(a.Paths, func(folder string) bool { return source.Within(folder, name) }) {
			return true
		}
	}
	return false
}

// checkEncryption finds a Secret that SOPS had encrypted, and that the change commits in the clear.
// It goes by the builds, as the harm is done whether or not Flux applies them.
func (c *checker) checkEncryption() {
	encrypted, files := sets.New[model.Ref](), sets.New[string]()
	for _, a := range c.Base.Appliers {
		for _, o := range secretsOf(a) {
			if o.Encrypted {
				encrypted.Insert(o.Ref)
				// A generated Secret has another name with each content.
				files.Insert(o.File + " " + state.GeneratedName(o.Ref))
			}
		}
	}
	for _, a := range state.Sorted(c.To.Appliers) {
		for _, o := range secretsOf(a) {
			if !o.Encrypted && showsAValue(o) && (encrypted.Has(o.Ref) || files.Has(o.File+" "+state.GeneratedName(o.Ref))) {
				f := c.fault(cause.SecretExposed, o.Ref, "%s was encrypted with SOPS, and is committed decrypted", o.Ref)
				f.Origin = o.File
				c.predict(f)
			}
		}
	}
}

// showsAValue is false for a Secret that takes all its values from variables.
func showsAValue(secret *build.Object) bool {
	return len(state.Keys(state.WithoutGuesses(secret))) > 0
}

func secretsOf(a *state.Applier) []*build.Object {
	if a.Result == nil || a.Release != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.Result.Objects), func(o *build.Object) bool { return !o.Ref.Is(state.KindSecret) })
}
