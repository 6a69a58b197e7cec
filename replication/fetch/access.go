package fetch

// An Access says what a connection may fetch. Two that are == give the same answers.
type Access interface {
	MayFetch(topic string, follower bool) bool
}
