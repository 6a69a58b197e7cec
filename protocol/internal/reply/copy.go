package reply

import "slices"

// copySpliced sends a reply where sendfile cannot, through one buffer of a fixed size.
func (w *Writer) copySpliced() error {
	chunk := w.take()
	defer w.give(chunk)
	*chunk = slices.Grow(*chunk, gatherBytesMax)
	sent := 0
	for _, s := range w.splices {
		*chunk, sent = append(*chunk, (*w.buffer)[sent:s.at]...), s.at
		for rest := s.region; rest.Size > 0; {
			if len(*chunk) >= gatherBytesMax {
				if err := w.write(*chunk); err != nil {
					return err
				}
				*chunk = (*chunk)[:0]
			}
			part := rest
			part.Size = min(rest.Size, gatherBytesMax-len(*chunk))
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
