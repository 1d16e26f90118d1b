package model

// Routing is what is judged of an Ingress, a Gateway or a route.
type Routing struct {
	// Links are its backends and its Gateways.
	Links []Link `json:"links,omitempty"`
	// Reports are the conditions that controllers gave it, or the parents and listeners that its spec names now.
	Reports []RouteReport `json:"reports,omitempty"`
}

// Link is a reference to a Service or a Gateway.
type Link struct {
	To Ref `json:"to"`
	// Port is the number or the name of a Service's port.
	Port string `json:"port,omitempty"`
	// Idle is set if no request depends on it, as with a weight of zero or a mirror.
	Idle bool `json:"idle,omitempty"`
	// Target is nil if the object does not exist.
	Target Read[*LinkTarget] `json:"target,omitzero"`
}

// LinkTarget is the object that a Link leads to.
type LinkTarget struct {
	// Ports are the numbers and names of a Service's ports. It is empty if any port will do.
	Ports []string `json:"ports,omitempty"`
	// TargetPorts are the ports of the pods that those lead to.
	TargetPorts []string `json:"targetPorts,omitempty"`
}

// RouteReport is one condition of Gateway API.
type RouteReport struct {
	// On names the parent or the listener that it is for, if any.
	On   string `json:"on,omitempty"`
	Type string `json:"type"`
	Condition
}
