package keys

// A Guard holds while a key's last change is Revision, or while the key is
// absent if that is 0.
type Guard struct {
	Key      string
	Revision int64
	// Created compares the revision that created the key instead.
	Created bool
}

// An Op writes Value to a key, or deletes the key if Value is empty.
type Op struct {
	Key   string
	Value string
	Lease int64
	// Prefix deletes every key that starts with Key.
	Prefix bool
}

// A Txn does all of its operations if all of its guards hold. It may reach etcd
// more than once, so its operations must break a guard or be harmless to repeat.
type Txn struct {
	Guards []Guard
	Ops    []Op
}
