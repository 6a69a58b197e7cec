package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's layout, in pixels. Its scale is logarithmic, so that twice as good is as long as half as good.
const (
	chartWidth, rowHeight = 820, 22
	parityAt, doubling    = 420, 46
)

// chart draws how many times better than Kafka each measure that has a target is.
func chart(tables []table) string {
	var body strings.Builder
	y := rowHeight
	for _, t := range tables {
		if !t.compared() || t.results[1].product != kafkaName {
			continue
		}
		y += rowHeight * 3 / 2
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y, html.EscapeString(t.title))
		for _, measure := range t.results[0].measures {
			if goal, ok := t.targets[measure]; ok && !goal.absolute && isFinite(math.Log2(t.ratio(measure))) {
				y += rowHeight
				body.WriteString(bar(y, measure, goal.advantage(t.ratio(measure))))
			}
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" font-family="sans-serif" font-size="13" fill="#1f2933">
<rect width="%[1]d" height="%[2]d" fill="#fff"/>
<text x="%[3]d" y="%[4]d">Times better than Kafka, log scale</text>
<line x1="%[3]d" x2="%[3]d" y1="%[5]d" y2="%[6]d" stroke="#9aa5b1"/>
%[7]s</svg>
`, chartWidth, y+rowHeight, parityAt, rowHeight, 2*rowHeight, y+rowHeight/2, body.String())
}

// advantage turns a ratio so that more is better.
func (t target) advantage(ratio float64) float64 {
	if t.upper {
		return 1 / ratio
	}
	return ratio
}

func bar(y int, label string, advantage float64) string {
	at := func(times float64) int { return parityAt + int(doubling*math.Log2(times)) }
	colour := "#2680c2"
	if advantage < 1 {
		colour = "#de911d"
	}
	left, right := min(parityAt, at(advantage)), max(parityAt, at(advantage))
	return fmt.Sprintf(`<text x="24" y="%d">%s</text><rect x="%d" y="%d" width="%d" height="14" fill="%s"/><text x="%d" y="%[1]d">%[8]s×</text>`+"\n",
		y, html.EscapeString(label), left, y-12, right-left, colour, right+6, threeDigits(advantage))
}
