package broker

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestKeysThatAreNumbersDoNotKeepTheConsoleFromDecodingValues(t *testing.T) {
	t.Parallel()
	b := startBroker(t, anyHTTPPort)
	createTopic(t, b, "t", 1)
	askRegistry(t, b.RegistryURL(), "POST /subjects/t-value/versions "+intSchema, `"id":1,`)
	var records []*kgo.Record
	for n := range int64(40) {
		// A long, as Java's serializer writes it, starts as a schema's id does.
		records = append(records, &kgo.Record{Topic: "t", Key: binary.BigEndian.AppendUint64(nil, uint64(n+2)<<24), Value: binary.AppendVarint([]byte{0, 0, 0, 0, 1}, 7000+n)})
	}
	must(t, newClient(t, b).ProduceSync(testContext(t), records...).FirstErr())
	v := &visitor{t: t, broker: b}
	if page := v.want(http.StatusOK, "records?topic=t&seek=oldest"); strings.Count(page, `"schema":"AVRO 1"`) != 40 || strings.Count(page, "not looked up") != 24 {
		t.Errorf("got %s", page)
	}
	if found := v.want(http.StatusOK, "search?topic=t&seek=oldest&text=7039"); !strings.Contains(found, `"offset":39`) || !strings.Contains(found, "Some keys start as if") {
		t.Errorf("got %s", found)
	}
	v.broker = restartBroker(t, b, anyHTTPPort, "schema.registry.enable=false")
	if shown := v.want(http.StatusOK, "record?topic=t&partition=0&offset=0"); !strings.Contains(shown, "has no schema registry") {
		t.Errorf("got %s", shown)
	}
}

func TestTheConsoleShowsAnySubject(t *testing.T) {
	t.Parallel()
	b := startBroker(t, anyHTTPPort)
	deep := strings.Repeat("[", 200) + strings.Repeat("0,", 50_000) + "0" + strings.Repeat("]", 200)
	referring := `{"schema":"\"int\"","references":[{"name":"n","subject":"part","version":1}]}`
	for _, c := range [][3]string{
		{"a/..//b?c#%2F +", intSchema, `"version":1`},
		{":.team:part", longSchema, `long`},
		{":.team:whole", referring, `"subject":":.team:part"`},
		{"deep", fmt.Sprintf(`{"schemaType":"JSON","schema":%q}`, `{"default":`+deep+`}`), deep},
	} {
		askRegistry(t, b.RegistryURL(), "POST /subjects/"+url.PathEscape(c[0])+"/versions "+c[1], "200 ")
		got := (&visitor{t: t, broker: b}).want(http.StatusOK, "subject?name="+url.QueryEscape(c[0]))
		if !strings.Contains(got, c[2]) || !strings.Contains(got, `"compatibility":"BACKWARD"`) {
			t.Errorf("%s: got %.500s", c[0], got)
		}
	}
}
