package jaas

import (
	"reflect"
	"strings"
	"testing"
)

func TestParseFileAsPeopleSaveIt(t *testing.T) {
	text := "\ufeff// users\r\nKafkaServer {\r\n  " + Plain + " Required /* the\r\n broker */ username=admin\r\n" +
		`  user_a.b-c="p\"w\\;// x" user_d='e'  ;` + "\r\n  " + Scram + " optional;\r\n};\r\nClient { };  "
	got, err := ParseFile(text)
	want := map[string][]Module{
		"KafkaServer": {
			{Plain, map[string]string{"username": "admin", "user_a.b-c": `p"w\;// x`, "user_d": "e"}},
			{Scram, map[string]string{}},
		},
		"Client": nil,
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, %v", got, err)
	}
}

func TestErrorsNameTheLineAndNoText(t *testing.T) {
	for text, want := range map[string]string{
		`M required password="hunter2"`:     "line 1: expected ';'",
		"M required\npassword=\"hunter2;\n": "line 2: expected a closing quote",
		`M required password=x hunter2;`:    "line 1: expected '='",
		`M hunter2;`:                        "line 1: expected required",
		`M required password=; hunter2`:     "line 1: expected the value",
		`M required /* password="hunter2";`: "line 1: expected the end of a comment",
	} {
		if _, err := Parse(text); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
