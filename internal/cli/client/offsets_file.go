package client

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// ReadOffsets reads lines of "topic,partition,offset". Of lines that begin with a group, it takes the given group's.
func ReadOffsets(in io.Reader, group string) (map[Partition]int64, error) {
	rows := csv.NewReader(Unmarked(in))
	rows.FieldsPerRecord, rows.TrimLeadingSpace = -1, true
	offsets := map[Partition]int64{}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return offsets, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := rows.FieldPos(0)
		if text := strings.ToLower(strings.Join(strings.Fields(strings.Join(row, " ")), " ")); text == "" || strings.HasSuffix(text, "topic partition offset") {
			continue
		}
		if len(row) == 3 {
			row = slices.Insert(row, 0, group)
		}
		if len(row) != 4 {
			return nil, fmt.Errorf("line %d is not topic,partition,offset with commas between them: %.80q", line, strings.Join(row, ","))
		}
		index, errIndex := strconv.ParseInt(strings.TrimSpace(row[2]), 10, 32)
		offset, errOffset := strconv.ParseInt(strings.TrimSpace(row[3]), 10, 64)
		if errIndex != nil || errOffset != nil {
			return nil, fmt.Errorf("line %d is not topic,partition,offset: %q and %q must be whole numbers", line, row[2], row[3])
		}
		if row[0] == group {
			offsets[Partition{strings.TrimSpace(row[1]), int32(index)}] = offset
		}
	}
}
