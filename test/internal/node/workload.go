package node

import (
	"encoding/json"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/ptr"
)

// Uptime is how long the pods of a new Workload have been running.
const Uptime = 20 * time.Minute

// Workload is a Deployment with all that follows from it. Change the exported
// fields and call RollOut, or use one of the shorter ways.
type Workload struct {
	Deployment *appsv1.Deployment
	Program    Program
	// Manager is the field manager that applies the Deployment.
	Manager string

	node       *Node
	election   *election
	replicaSet *appsv1.ReplicaSet
	revision   int
	pods       []*pod
}

// Deploy runs a Deployment as if it had been rolled out Uptime ago. The first pod leads.
func (n *Node) Deploy(deployment *appsv1.Deployment, program Program, manager string) *Workload {
	w := &Workload{
		Deployment: deployment, Program: program, Manager: manager,
		node: n, election: n.startElection(deployment.Namespace, program.Lock),
	}
	n.deleteAtEnd(n.client.AppsV1().Deployments(deployment.Namespace), deployment.Name)
	n.t.Cleanup(w.stopPods)
	w.rollOut(n.Now().Add(-Uptime))
	return w
}

// RollOut applies the Deployment, and replaces every pod.
func (w *Workload) RollOut() {
	w.election.release()
	w.rollOut(w.node.Now())
}

// Container is the first container of the Deployment, for changing before RollOut.
func (w *Workload) Container() *corev1.Container {
	return &w.Deployment.Spec.Template.Spec.Containers[0]
}

// Scale rolls out with another number of replicas.
func (w *Workload) Scale(replicas int32) {
	w.Deployment.Spec.Replicas = &replicas
	w.RollOut()
}

// CrashLoop replaces the pods with ones that write log and crash.
func (w *Workload) CrashLoop(crash Crash, log string) {
	w.Program.Crash, w.Program.Log = &crash, log
	w.RollOut()
}

// Delete removes the Deployment and its pods. The released lock stays, as on a real cluster.
func (w *Workload) Delete() {
	apps := w.node.client.AppsV1()
	w.node.delete(apps.Deployments(w.Deployment.Namespace), w.Deployment.Name)
	w.node.delete(apps.ReplicaSets(w.Deployment.Namespace), w.replicaSet.Name)
	w.stopPods()
	w.election.release()
	w.node.updateEndpoints(w.Deployment.Namespace, w.Deployment.Spec.Template.Labels)
}

// Leader is the name of the pod that takes the lock.
func (w *Workload) Leader() string {
	return w.pods[0].Name
}

// Resign releases the lock, and leaves the pods Ready.
func (w *Workload) Resign() {
	w.election.release()
}

// Lead makes the first pod take the lock again.
func (w *Workload) Lead() {
	w.lead(w.node.Now())
}

// StopRenewing leaves the lock as it was last written, as a frozen leader does.
func (w *Workload) StopRenewing() {
	w.election.freeze()
}

func (w *Workload) lead(at time.Time) {
	w.election.acquire(w.pods[0].hostname()+"_"+string(uuid.NewUUID()), at)
}

func (w *Workload) rollOut(started time.Time) {
	applied := w.apply()
	w.stopPods()
	w.updateReplicaSet(applied)
	for i := range *applied.Spec.Replicas {
		w.pods = append(w.pods, w.node.startPod(w.replicaSet, w.Program, i == 0, started))
	}
	if len(w.pods) > 0 && w.Program.Crash == nil {
		w.lead(started)
	}
	w.node.updateEndpoints(applied.Namespace, applied.Spec.Template.Labels)
	w.updateStatus(applied, metav1.NewTime(started))
}

func (w *Workload) apply() *appsv1.Deployment {
	manifest, err := json.Marshal(w.Deployment)
	w.node.check(err)
	applied, err := w.node.client.AppsV1().Deployments(w.Deployment.Namespace).Patch(w.node.t.Context(),
		w.Deployment.Name, types.ApplyPatchType, manifest, metav1.PatchOptions{FieldManager: w.Manager, Force: ptr.To(true)})
	w.node.check(err)
	return applied
}

func (w *Workload) stopPods() {
	for _, p := range w.pods {
		w.node.stopPod(p)
	}
	w.pods = nil
}
