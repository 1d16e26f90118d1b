package source

// Chart is a Helm chart as helm-controller gets it.
type Chart struct {
	Name string
	// Version replaces that of Chart.yaml. It has any suffix that Flux adds.
	Version string
	// Digest is the same for two charts only if their Files are.
	Digest string
	// Files has Chart.yaml at its root, the dependencies in charts, and values.yaml as valuesFiles have left it.
	Files *Tree
}
