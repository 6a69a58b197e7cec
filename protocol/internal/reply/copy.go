package reply

import "slices"

// tightChunkBytes is one TLS record, so that thousands of slow consumers fit in memory.
const tightChunkBytes = 16 << 10

// copyRest finishes a reply whose first splice sendfile refused, and has all later replies copied too.
func (w *Writer) copyRest(splices []splice) error {
	w.raw = nil
	w.account.Release()
	splices[0].region.Position, splices[0].region.Size = w.sender.position, w.sender.left
	return w.copySpliced(splices[0].at, splices)
}

// copySpliced sends what follows the buffer's first sent bytes where sendfile cannot, through one buffer of a fixed size.
func (w *Writer) copySpliced(sent int, splices []splice) error {
	chunk, chunkBytes := w.take(), gatherBytesMax
	if w.account.Tight() {
		w.give(chunk)
		chunk, chunkBytes = new([]byte), tightChunkBytes
	}
	defer w.give(chunk)
	*chunk = slices.Grow(*chunk, chunkBytes)
	w.account.Hold(cap(*w.buffer) + 2*cap(*chunk)) // TLS keeps a copy
	defer w.account.Release()
	for _, s := range splices {
		*chunk, sent = append(*chunk, (*w.buffer)[sent:s.at]...), s.at
		for rest := s.region; rest.Size > 0; {
			if len(*chunk) >= chunkBytes {
				if err := w.write(*chunk); err != nil {
					return err
				}
				*chunk = (*chunk)[:0]
			}
			part := rest
			part.Size = min(rest.Size, chunkBytes-len(*chunk))
			var err error
			if *chunk, err = part.AppendTo(*chunk); err != nil {
				return err
			}
			rest.Position, rest.Size = rest.Position+int64(part.Size), rest.Size-part.Size
		}
	}
	*chunk = append(*chunk, (*w.buffer)[sent:]...)
	return w.write(*chunk)
}
