// Package deploy holds the manifests with which a cluster verifies itself, and the test that keeps them current.
package deploy

//go:generate go test -run TestRolesAreCurrent . -update
