package delivery

// A Letter is records that wait for their dead letters.
type Letter struct {
	Range
	// Rejected is unset if they reached the delivery limit instead.
	Rejected bool
}

// Letters returns the records that are Archiving, lowest first.
func (p *Partition) Letters() (letters []Letter) {
	for i := range p.spans {
		if s := &p.spans[i]; s.State == Archiving {
			letters = append(letters, Letter{s.Range, s.rejected})
		}
	}
	return letters
}

// Archive finishes records whose dead letters have been written.
func (p *Partition) Archive(letters []Letter) {
	var edits []span
	for _, letter := range letters {
		for s := range p.between(letter.First, letter.Last) {
			if s.State == Archiving {
				edits = append(edits, s.becomes(Archived))
			}
		}
	}
	p.replace(edits, isStored)
}
