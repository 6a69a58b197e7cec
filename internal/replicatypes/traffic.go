package replicatypes

// Traffic is what a replica has carried.
type Traffic struct {
	// RecordsIn and BytesIn count appends as the leader.
	RecordsIn, BytesIn int64
	// BytesOut went to consumers, and BytesReplicated to followers.
	BytesOut, BytesReplicated int64
}
