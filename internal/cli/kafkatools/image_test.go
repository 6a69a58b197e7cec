package kafkatools

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheImageHasEachToolAndItsClass(t *testing.T) {
	for script, pattern := range map[string]string{"install.sh": `\sNAME[\s;]`, "run-class.sh": `\) tool=NAME ;;`} {
		text, err := os.ReadFile("../../../docker/" + script)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range Names() {
			if !regexp.MustCompile(strings.Replace(pattern, "NAME", strings.TrimPrefix(name, "kafka-"), 1)).Match(text) {
				t.Errorf("%s lacks %s", script, name)
			}
		}
	}
}
