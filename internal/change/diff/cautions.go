package diff

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

const maxCautions = 10

// versionStart takes no date and no build number for a major version.
var versionStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^v?(?:(\d{1,2})(?:$|[-+_])|(\d{1,3})\.\d)`) })

// IsMajor reports whether two versions or tags have different major versions.
func IsMajor(from, to string) bool {
	major := func(version string) int {
		match := versionStart().FindStringSubmatch(version)
		if match == nil {
			return -1
		}
		n, _ := strconv.Atoi(match[1] + match[2])
		return n
	}
	return major(from) >= 0 && major(to) >= 0 && major(from) != major(to)
}

// cautions say what a reviewer should look at twice. from is nil for a new object.
func cautions(kind string, from, to map[string]any) (all []string) {
	if kind == secretKind {
		return nil
	}
	earlier, later := podSpecOf(kind, from), podSpecOf(kind, to)
	all = slices.Concat(
		majorImages(earlier.images(), later.images()),
		widerRBAC(kind, from, to),
		added(slices.Concat(earlier.privileges(), states(from)), slices.Concat(later.privileges(), states(to))),
	)
	if more := len(all) - maxCautions; more > 0 {
		all = append(all[:maxCautions], fmt.Sprintf("and %d more", more))
	}
	for i, caution := range all {
		all[i] = text.Shorten(text.Clean(caution), maxValueLength)
	}
	return all
}

// added returns each item that only after has, once.
func added(before, after []string) (items []string) {
	seen := map[string]bool{}
	for i, item := range slices.Concat(before, after) {
		if !seen[item] && i >= len(before) {
			items = append(items, item)
		}
		seen[item] = true
	}
	return items
}

func majorImages(before, after map[string]string) (all []string) {
	for _, container := range slices.Sorted(maps.Keys(after)) {
		from, to := profile.ParseImage(before[container]), profile.ParseImage(after[container])
		if from.Name() == to.Name() && IsMajor(from.Tag, to.Tag) {
			all = append(all, fmt.Sprintf("major version of the image %s, %s → %s", to.Name(), from.Tag, to.Tag))
		}
	}
	return added(nil, all)
}

// states are those in which an object stops doing its job, or lets others do more.
func states(manifest map[string]any) (all []string) {
	at := func(keys ...string) any {
		value, _ := field.NewPath(keys...).Get(manifest)
		return value
	}
	if replicas := at("spec", "replicas"); replicas == int64(0) || replicas == 0.0 {
		all = append(all, "replicas at zero")
	}
	if at("spec", "suspend") == true || at("spec", "paused") == true || at("metadata", "annotations", model.KindKustomization.Group+"/reconcile") == "disabled" {
		all = append(all, "suspended")
	}
	if at("kind") == "Namespace" && at("metadata", "labels", "pod-security.kubernetes.io/enforce") == "privileged" {
		all = append(all, "new privilege: its pods may be privileged")
	}
	return all
}

func (s podSpec) privileges() (all []string) {
	has := func(privilege bool, format string, args ...any) {
		if privilege {
			all = append(all, "new privilege: "+fmt.Sprintf(format, args...))
		}
	}
	has(s.HostNetwork, "the node's network")
	has(s.HostPID, "the node's processes")
	has(s.HostIPC, "the node's IPC")
	for _, volume := range s.Volumes {
		if volume.HostPath != nil {
			has(true, "the node's path %s", volume.HostPath.Path)
		}
	}
	for _, c := range slices.Concat(s.InitContainers, s.Containers) {
		security := c.SecurityContext
		has(ptr.Deref(security.Privileged, false), "%s is privileged", c.Name)
		has(ptr.Deref(security.AllowPrivilegeEscalation, false), "%s may escalate its privileges", c.Name)
		has(ptr.Deref(cmp.Or(security.RunAsUser, s.SecurityContext.RunAsUser), -1) == 0, "%s runs as root", c.Name)
		if security.Capabilities != nil {
			for _, capability := range security.Capabilities.Add {
				has(true, "%s has the capability %s", c.Name, capability)
			}
		}
		for _, port := range c.Ports {
			has(port.HostPort != 0, "the node's port %d", port.HostPort)
		}
	}
	return all
}
