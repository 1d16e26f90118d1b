package verdict

import (
	"cmp"
	"slices"
)

// Cause is one fault: the findings that share a root cause, and those that follow from it.
type Cause struct {
	Code    *Code
	Settled bool
	// BlocksDelivery is set when the fault keeps any change, and so any fix, from arriving.
	BlocksDelivery bool
	Roots          []Finding
	Consequences   []Finding
}

func (c Cause) inProgress() bool {
	return !slices.ContainsFunc(c.Roots, func(f Finding) bool { return !f.InProgress() })
}

// links relates findings by their places in a list.
type links struct {
	// failure is the failure of each group that best explains the others.
	failure map[Group]int
	// waiting is the first finding of each group that is merely not yet right.
	waiting map[Group]int
	// root is the root cause of each finding, which may be the finding itself.
	root []int
}

// link takes time in proportion to the findings and their edges.
func link(findings []Finding) links {
	l := links{failure: map[Group]int{}, waiting: map[Group]int{}, root: make([]int, len(findings))}
	for i, f := range findings {
		if best, found := l.failure[f.Group]; f.Status == Fail && (!found || f.Precedes(findings[best]) < 0) {
			l.failure[f.Group] = i
		}
		if _, found := l.waiting[f.Group]; f.Status == Unknown && f.Code != nil && !found {
			l.waiting[f.Group] = i
		}
	}
	const unvisited, onPath = -1, -2
	for i := range l.root {
		l.root[i] = unvisited
	}
	var path []int
	for start := range findings {
		at := start
		for path = path[:0]; l.root[at] == unvisited; at = l.explanation(findings, at) {
			l.root[at], path = onPath, append(path, at)
		}
		// A path that meets itself ends in a root, or in a cycle that any member can stand for.
		root := l.root[at]
		if root == onPath {
			root = at
		}
		for _, i := range path {
			l.root[i] = root
		}
	}
	return l
}

// explanation returns the finding that directly accounts for one, or that one itself.
func (l links) explanation(findings []Finding, i int) int {
	f := &findings[i]
	if best, found := l.failure[f.Group]; found && f.Status != Warn && (findings[best].Code != f.Code || findings[best].Role != f.Role) {
		return best
	}
	tolerated, waitsFor := i, i
	for _, group := range slices.Backward(f.DependsOn) {
		if next, found := l.waiting[group]; found && f.Status == Unknown {
			waitsFor = next
		}
	}
	for _, group := range f.DependsOn {
		switch best, found := l.failure[group]; {
		case !found:
		case findings[best].Weight != Advisory:
			return best
		// What only warns cannot stand in for a failure.
		case f.Weight != Required || f.Status == Warn:
			tolerated = best
		}
	}
	if tolerated != i {
		return tolerated
	}
	return waitsFor
}

// weigh resolves the weights that depend on a finding's root cause.
func (p Policy) weigh(findings []Finding, l links, reading Reading) {
	tolerated := make([]bool, len(findings))
	for i, f := range findings {
		root := &findings[l.root[i]]
		tolerated[i] = f.Weight == Advisory || (f.Weight == Inherited && root.Weight == Advisory && root.Status == Fail) ||
			(!f.Status.lacksEvidence() && p.tolerates(root, reading))
	}
	for i := range findings {
		f := &findings[i]
		if f.Weight = Required; tolerated[i] {
			f.Weight = Advisory
		} else if tolerated[l.root[i]] && f.Status != Warn {
			l.root[i] = i
		}
	}
}

// notesInBaseline reports whether a run that takes a baseline would note a root cause, and go on.
func (p Policy) notesInBaseline(root *Finding) bool {
	return p.BaselineWait != nil && root.Code != nil && root.Check != p.Access && root.Group != Group(p.RunSubject)
}

func (p Policy) tolerates(root *Finding, reading Reading) bool {
	mayMend := root.InProgress() || (p.AwaitsRecovery && root.Settles != Quickly && root.Weight != Advisory)
	return p.notesInBaseline(root) && (!mayMend || reading.Elapsed >= *p.BaselineWait)
}

// causes sorts each finding that has a code into a root cause or under one.
func (p Policy) causes(findings []Finding, l links, blocking map[Group]bool) (causes, warnings []Cause) {
	type key struct {
		code    *Code
		warning bool
	}
	groups := map[key]*Cause{}
	for i, f := range findings {
		if f.Code == nil {
			continue
		}
		root := findings[l.root[i]]
		status := p.Effective(root)
		if status == Skipped {
			continue
		}
		k := key{root.Code, status == Warn}
		if groups[k] == nil {
			groups[k] = &Cause{Code: root.Code}
		}
		if c := groups[k]; l.root[i] == i {
			c.Roots, c.BlocksDelivery = append(c.Roots, f), c.BlocksDelivery || (f.Status == Fail && blocking[f.Group])
		} else {
			c.Consequences = append(c.Consequences, f)
		}
	}
	for k, group := range groups {
		if k.warning {
			warnings = append(warnings, *group)
		} else {
			causes = append(causes, *group)
		}
	}
	slices.SortFunc(causes, byRank)
	slices.SortFunc(warnings, byRank)
	return causes, warnings
}

// Inconclusive reports whether none of the cause's roots was seen to be wrong.
func (c Cause) Inconclusive() bool {
	return !slices.ContainsFunc(c.Roots, func(f Finding) bool { return f.Status == Fail || f.Status == Warn })
}

// byRank puts what is inconclusive last: under Strict a warning is a failure.
func byRank(a, b Cause) int {
	last := func(c Cause) int { return slices.Index([]bool{true}, c.Inconclusive()) }
	return cmp.Or(last(a)-last(b), a.Code.Rank-b.Code.Rank)
}
