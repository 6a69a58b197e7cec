package epochs

import (
	"slices"
	"testing"
)

func TestEnd(t *testing.T) {
	history := History(nil).Begin(2, 10).Begin(3, 20).Begin(5, 20).Begin(4, 25).Begin(7, 30)
	for asked, want := range map[int32]Entry{
		None: {None, -1}, 1: {1, 10}, 2: {2, 20}, 3: {2, 20}, 4: {2, 20}, 5: {5, 30}, 6: {5, 30}, 7: {7, 42}, 8: {None, -1},
	} {
		if epoch, end := history.End(asked, 42); (Entry{epoch, end}) != want {
			t.Errorf("epoch %d: got %d ending at %d, want %v", asked, epoch, end, want)
		}
	}
}

func TestFile(t *testing.T) {
	const text = "0\n2\n2 10\n5 20\n"
	history, err := Decode([]byte(text))
	if err != nil || !slices.Equal(history, History{{2, 10}, {5, 20}}) || string(history.Encode()) != text {
		t.Errorf("got %v, %v", history, err)
	}
	for _, bad := range []string{"", "1\n0\n", "0\n2\n2 10\n", "0\n2\n2 10\n2 20\n", "0\n2\n2 10\n5 10\n"} {
		if history, err := Decode([]byte(bad)); err == nil {
			t.Errorf("%q gave %v", bad, history)
		}
	}
}
