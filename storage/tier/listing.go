package tier

import (
	"context"
	"iter"
	"strings"

	"sazava/storage/epochs"
)

// A listed is a copy or a start mark, as a listing shows it.
type listed struct {
	Segment
	// whole says that the copy has both of its objects.
	whole bool
	// mark is nil for a copy.
	mark *startMark
}

func (s Segment) keys(folder string) []string {
	return []string{folder + s.name() + logSuffix, folder + s.name() + indexSuffix}
}

// list yields what a partition's folder holds after a name: the copies by their ends, and then the marks. It passes over other keys.
func list(ctx context.Context, bucket Bucket, folder, after string) iter.Seq2[listed, error] {
	if after != "" {
		after = folder + after
	}
	return func(yield func(listed, error) bool) {
		var held listed // an index, whose log is the next key if it has one
		for object, err := range bucket.List(ctx, folder, after) {
			if err != nil {
				yield(listed{}, err)
				return
			}
			name, suffix, _ := strings.Cut(strings.TrimPrefix(object.Key, folder), ".")
			s, isCopy := parseSegment(name)
			isIndex, isLog := isCopy && "."+suffix == indexSuffix, isCopy && "."+suffix == logSuffix
			var found listed
			if m, isMark := parseStartMark(name); isMark {
				found.mark = &m
			} else if !isIndex && !isLog {
				continue
			}
			if isLog {
				found = listed{Segment: s, whole: held.Segment == s && object.Size == int64(s.Size)}
			}
			if held.End > 0 && held.Segment != s && !yield(held, nil) {
				return
			}
			if held = (listed{}); isIndex {
				held.Segment = s
			} else if !yield(found, nil) {
				return
			}
		}
		if held.End > 0 {
			yield(held, nil)
		}
	}
}

// A survey is what a folder holds for one log.
type survey struct {
	chain chain
	marks []startMark
	// halves lack one of their objects. They are failed attempts, or still under way.
	halves []Segment
}

// halvesMax bounds what one survey notes. The next finds the rest.
const halvesMax = 10_000

func takeSurvey(ctx context.Context, bucket Bucket, folder, after string, history epochs.History) (found survey, _ error) {
	for entry, err := range list(ctx, bucket, folder, after) {
		switch {
		case err != nil:
			return survey{}, err
		case entry.mark != nil:
			found.marks = append(found.marks, *entry.mark)
		case !belongs(entry.Segment, history):
		case entry.whole:
			found.chain = found.chain.with(entry.Segment)
		case len(found.halves) < halvesMax:
			found.halves = append(found.halves, entry.Segment)
		}
	}
	return found, nil
}

// deletionBatch is how many keys wait in memory to be deleted.
const deletionBatch = 1000

// deleteEach returns how many keys there were. Unless confirm is nil, it must pass before each batch.
func deleteEach(ctx context.Context, bucket Bucket, keys iter.Seq2[string, error], confirm func() error) (count int, _ error) {
	var batch []string
	flush := func() error {
		defer func() { count, batch = count+len(batch), batch[:0] }()
		if len(batch) > 0 && confirm != nil {
			if err := confirm(); err != nil {
				return err
			}
		}
		return bucket.Delete(ctx, batch)
	}
	for key, err := range keys {
		if batch = append(batch, key); err == nil && len(batch) == deletionBatch {
			err = flush()
		}
		if err != nil {
			return count, err
		}
	}
	err := flush()
	return count, err
}

// keysIn yields the keys in a folder that pass a test, which is given them without the folder.
func keysIn(ctx context.Context, bucket Bucket, folder string, wanted func(name string) bool) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for object, err := range bucket.List(ctx, folder, "") {
			if (err != nil || wanted(strings.TrimPrefix(object.Key, folder))) && !yield(object.Key, err) {
				return
			}
		}
	}
}
