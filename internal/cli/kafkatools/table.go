package kafkatools

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// tabbedTable pads each cell to its column's width, and ends it with a tab. The titles are separated by spaces.
func (r *run) tabbedTable(titles string, rows [][]string) {
	rows = append([][]string{strings.Fields(titles)}, rows...)
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range rows {
		for i, cell := range row {
			r.printf("%-*s\t", widths[i], cell)
		}
		r.printf("\n")
	}
}

func decimal[T int16 | int32 | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

// plural is the ending of a noun.
func plural(count int) string {
	if count == 1 {
		return ""
	}
	return "s"
}
