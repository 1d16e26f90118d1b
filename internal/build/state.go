package build

import "context"

// state is what the rounds of one build have found.
type state struct {
	strict  bool
	roots   []*Object
	sources sources
	// last is each Kustomization's latest job.
	last map[ID]*job
	// applied is each one's latest objects that can bear on others. They outlast a failed build, as in a cluster.
	applied map[ID][]*Object
}

func newState(input Input) *state {
	s := &state{strict: input.Strict, last: map[ID]*job{}, applied: map[ID][]*Object{}}
	s.sources = sources{tree: input.Tree, made: map[string]*artifact{}, cluster: &cluster{lookup: input.Lookup, live: map[ID]answer{}}}
	for _, root := range input.Roots {
		s.roots = append(s.roots, &Object{ID: IDOf(root), Manifest: root})
	}
	return s
}

// plan lists the Kustomizations that the roots now lead to. Each is listed
// once, so those that apply each other end. Of two definitions, the one nearer a root holds.
func (s *state) plan(ctx context.Context) ([]*job, error) {
	var jobs []*job
	listed := map[ID]bool{}
	list := func(definition *Object, parent *job) {
		if !listed[definition.ID] {
			listed[definition.ID] = true
			jobs = append(jobs, &job{id: definition.ID, definition: definition, parent: parent})
		}
	}
	for _, root := range s.roots {
		list(root, nil)
	}
	built := map[ID]*Object{}
	for i := 0; i < len(jobs); i++ {
		for _, object := range s.applied[jobs[i].id] {
			if built[object.ID] == nil {
				built[object.ID] = object
			}
			if isKustomization(object.ID) {
				list(object, jobs[i])
			}
		}
		if len(jobs) > maxKustomizations {
			return nil, overLimit("", "the build is over the limit of %d Kustomizations", maxKustomizations)
		}
	}
	s.redefineRoots(jobs, built)
	s.sources.cluster.built = built
	s.sources.reset()
	for _, j := range jobs {
		j.prepare(ctx, &s.sources, s.strict)
	}
	return jobs, ctx.Err()
}

func (s *state) redefineRoots(jobs []*job, built map[ID]*Object) {
	for i, root := range s.roots {
		if definition := built[root.ID]; definition != nil {
			s.roots[i] = definition
		}
	}
	for _, j := range jobs {
		if definition := built[j.id]; definition != nil && j.parent == nil {
			j.definition = definition
		}
	}
}

// changed returns the jobs whose inputs are new, and gives the rest their last outcome.
func (s *state) changed(jobs []*job) []*job {
	var changed []*job
	for _, j := range jobs {
		if last := s.last[j.id]; last != nil && last.settings == j.settings && last.artifact == j.artifact {
			j.outcome = last.outcome
		} else {
			changed = append(changed, j)
		}
	}
	return changed
}

func (s *state) record(jobs []*job) {
	for _, j := range jobs {
		s.last[j.id] = j
		if !j.outcome.built {
			continue
		}
		s.applied[j.id] = nil
		for _, object := range j.outcome.objects {
			// What goes to another cluster is for the Flux there.
			if j.spec.KubeConfig == nil && isReferable(object.ID) {
				s.applied[j.id] = append(s.applied[j.id], object)
			}
		}
	}
}
