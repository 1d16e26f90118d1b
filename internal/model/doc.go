// Package model defines what is read of a cluster, with each read's error beside its
// data, and the store in which rules look objects up.
//
// The types of a Snapshot are the allow-list of what leaves the cluster, and their JSON
// is the body of a recording. Add fields freely; renaming or removing one needs a new
// version of that format.
package model
