// Package s3test is an S3 in memory that a test can make fail, hang, throttle and answer late.
//
// # Invariants
//
//   - It has one bucket and one access key, and checks a request's key and MD5 but not its signature.
//   - An object appears whole, and a listing shows it at once.
package s3test

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// These are the only ones that a Store knows.
const Bucket, AccessKey, SecretKey = "records", "test-key", "test-secret-value"

// pageSize is small, so that tests meet listings of several pages.
const pageSize = 100

// A Fault is what becomes of a request.
type Fault int

const (
	None Fault = iota
	// Fail and Throttle answer 500 and 503, and do nothing.
	Fail
	Throttle
	// Hang never answers.
	Hang
	// LoseAnswer does the work, and answers 500.
	LoseAnswer
	// Late answers 500, and does the work at the next Release.
	Late
	// BreakOff sends the first bytes of its answer, and closes the connection.
	BreakOff
)

// A Rule is given each request's method, which is LIST for a listing, and its key or prefix. It may block.
type Rule func(method, key string) Fault

// A Store is an http.Handler, and is safe for concurrent use. The zero Store is empty.
type Store struct {
	mu      sync.Mutex
	objects map[string][]byte
	rule    Rule
	late    []func()
}

// Settings returns a broker's settings for a Store at a URL.
func Settings(endpoint string) map[string]string {
	return map[string]string{
		"remote.log.storage.system.enable":         "true",
		"rsm.config.storage.s3.endpoint.url":       endpoint,
		"rsm.config.storage.s3.bucket.name":        Bucket,
		"rsm.config.storage.aws.access.key.id":     AccessKey,
		"rsm.config.storage.aws.secret.access.key": SecretKey,
	}
}

// Obey replaces the rule. Nil ends the faults.
func (s *Store) Obey(rule Rule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rule = rule
}

// Release does the work of the requests that were Late, and returns how many there were.
func (s *Store) Release() int {
	s.mu.Lock()
	late := s.late
	s.late = nil
	s.mu.Unlock()
	for _, work := range late {
		work()
	}
	return len(late)
}

// Keys returns, in order, those that contain a text.
func (s *Store) Keys(containing string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(s.objects)), func(key string) bool { return !strings.Contains(key, containing) })
	slices.Sort(keys)
	return keys
}

// Object returns nil if there is none. The caller must not change it.
func (s *Store) Object(key string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[key]
}

// SetObject deletes the object if content is nil.
func (s *Store) SetObject(key string, content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.objects == nil {
		s.objects = map[string][]byte{}
	}
	if s.objects[key] = content; content == nil {
		delete(s.objects, key)
	}
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, http.StatusText(status))
}

func (s *Store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := body.ReadFrom(r.Body)
	sum := md5.Sum(body.Bytes())
	switch digest := r.Header.Get("Content-Md5"); {
	case !strings.Contains(r.Header.Get("Authorization"), "Credential="+AccessKey+"/"):
		refuse(w, http.StatusForbidden, "InvalidAccessKeyId")
	case bucket != Bucket:
		refuse(w, http.StatusNotFound, "NoSuchBucket")
	case err != nil || digest != "" && digest != base64.StdEncoding.EncodeToString(sum[:]):
		refuse(w, http.StatusBadRequest, "BadDigest")
	default:
		s.serveWithFault(w, r, key, body.Bytes())
	}
}

func (s *Store) serveWithFault(w http.ResponseWriter, r *http.Request, key string, body []byte) {
	s.mu.Lock()
	rule, fault := s.rule, None
	s.mu.Unlock()
	if rule != nil && key == "" {
		fault = rule("LIST", r.URL.Query().Get("prefix"))
	} else if rule != nil {
		fault = rule(r.Method, key)
	}
	unheard := func() { s.serve(discard{}, r, key, body) }
	switch fault {
	case None:
		s.serve(w, r, key, body)
	case Throttle:
		refuse(w, http.StatusServiceUnavailable, "SlowDown")
	case Hang:
		<-r.Context().Done()
	case BreakOff:
		s.serve(&limitedWriter{w, 100}, r, key, body)
		_ = http.NewResponseController(w).Flush() // the connection is closed either way
		panic(http.ErrAbortHandler)
	case LoseAnswer:
		unheard()
		refuse(w, http.StatusInternalServerError, "InternalError")
	case Late:
		s.mu.Lock()
		s.late = append(s.late, unheard)
		s.mu.Unlock()
		fallthrough
	case Fail:
		refuse(w, http.StatusInternalServerError, "InternalError")
	}
}

type limitedWriter struct {
	http.ResponseWriter
	left int
}

func (w *limitedWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p[:min(len(p), w.left)])
	w.left -= n
	return n, err
}

type discard struct{}

func (discard) Header() http.Header         { return http.Header{} }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}

func (s *Store) serve(w http.ResponseWriter, r *http.Request, key string, body []byte) {
	source, _ := url.PathUnescape(r.Header.Get("X-Amz-Copy-Source"))
	if source != "" {
		body = s.Object(strings.TrimPrefix(strings.TrimPrefix(source, "/"), Bucket+"/"))
	} else if r.Method == http.MethodGet {
		body = s.Object(key)
	}
	switch {
	case key == "":
		s.list(w, r.URL.Query())
	case r.Method == http.MethodDelete:
		s.SetObject(key, nil)
		w.WriteHeader(http.StatusNoContent)
	case body == nil:
		refuse(w, http.StatusNotFound, "NoSuchKey")
	case r.Method == http.MethodGet:
		http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(body))
	default:
		if s.SetObject(key, body); source != "" {
			fmt.Fprint(w, "<CopyObjectResult></CopyObjectResult>")
		}
	}
}

type (
	listing struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		IsTruncated           bool
		NextContinuationToken string
		Contents              []object
		CommonPrefixes        []folder
	}
	object struct {
		Key  string
		Size int
	}
	folder struct{ Prefix string }
)

func (s *Store) list(w http.ResponseWriter, query url.Values) {
	prefix, after := query.Get("prefix"), max(query.Get("start-after"), query.Get("continuation-token"))
	var page listing
	for _, key := range s.Keys(prefix) {
		rest, ok := strings.CutPrefix(key, prefix)
		if !ok || key <= after {
			continue
		}
		if page.IsTruncated = len(page.Contents) == pageSize; page.IsTruncated {
			break
		}
		page.NextContinuationToken = key
		if name, _, nested := strings.Cut(rest, "/"); nested && query.Get("delimiter") == "/" {
			page.CommonPrefixes = slices.Compact(append(page.CommonPrefixes, folder{prefix + name + "/"}))
		} else if content := s.Object(key); content != nil {
			page.Contents = append(page.Contents, object{key, len(content)})
		}
	}
	_ = xml.NewEncoder(w).Encode(page) // the client has gone
}
