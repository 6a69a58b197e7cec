package extension

// A RegistryCall is a request of the schema registry's API, made with the connection's login.
type RegistryCall struct {
	Method string `json:"method"`
	// Target is the escaped path, with the query.
	Target string `json:"target"`
	Body   []byte `json:"body,omitempty"`
}

// A RegistryReply is its answer.
type RegistryReply struct {
	Status int    `json:"status"`
	Body   []byte `json:"body"`
}
