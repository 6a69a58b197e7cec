//go:build compat

package compat

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

const browserPatience = time.Minute

// A tab is a page in Chromium. Its test fails on any error of a script, and on any breach of the content policy.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) *tab {
	t.Helper()
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(must(exec.LookPath("chromium"))(t)), chromedp.UserDataDir(t.TempDir()),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(browserPatience),
	}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, endProcess := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(endProcess)
	ctx, endTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // lets the browser leave its directory
		endTab()
		listening.Wait()
	})
	succeed(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err == nil && (m.Type == chromedp.ConsoleException || m.Type == "error" && m.Source != "network") {
				t.Errorf("the browser reports: %s (%s:%d)", m.Text, m.URL, m.Line+1)
			}
		}
	})
	return &tab{t, ctx}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, browserPatience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatalf("%v, on a page that shows:\n%s", err, b.text("body"))
	}
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// set gives a control a value, as a user's change would.
func (b *tab) set(selector, value string) {
	b.t.Helper()
	b.do(chromedp.WaitVisible(chromedp.CSS(selector)))
	b.evaluate(`((control) => { control.value = ` + strconv.Quote(value) + `; control.dispatchEvent(new Event('change')); return '' })(document.querySelector(` + strconv.Quote(selector) + `))`)
}

func (b *tab) evaluate(script string) string {
	b.t.Helper()
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[string](script)))(b.t)
}

// text returns that of all the elements that match, one on a line.
func (b *tab) text(selector string) string {
	b.t.Helper()
	return b.evaluate(`[...document.querySelectorAll(` + strconv.Quote(selector) + `)].map((e) => e.innerText ?? 'drawn').join('\n')`)
}

func (b *tab) awaits(selector string, texts ...string) {
	b.t.Helper()
	deadline := time.Now().Add(browserPatience)
	for _, want := range texts {
		for !strings.Contains(b.text(selector), want) {
			if time.Now().After(deadline) {
				b.t.Fatalf("%s never showed %q. The page shows:\n%s", selector, want, b.text("body"))
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// photograph checks that the page fits a phone and a desk. With CONSOLE_PICTURES, it keeps both views in that folder.
func (b *tab) photograph(name string) {
	b.t.Helper()
	for _, width := range []int64{390, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		if wider := b.evaluate(`String(document.documentElement.scrollWidth > innerWidth)`); wider == "true" {
			b.t.Errorf("%s does not fit in %d pixels", name, width)
		}
		if folder := os.Getenv("CONSOLE_PICTURES"); folder != "" {
			picture := must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot()))(b.t)
			succeed(b.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d.png", name, width)), picture, 0o644))
		}
	}
}
