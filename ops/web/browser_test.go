package web_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"nightshift/ops/testbed"
	"nightshift/preprocess/testenv"
)

// browser is a tab of headless Chromium.
type browser struct {
	ctx context.Context

	mutex sync.Mutex
	// requests are all that pages asked for, and complaints what the console showed.
	requests, complaints []string
}

func newBrowser(t *testing.T) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Tool(t, "chromium/bin/chromium")),
		chromedp.NoSandbox, chromedp.DisableGPU, chromedp.StartTimeout(testbed.Patience), chromedp.Flag("disable-lcd-text", true),
		// The browser can reach loopback alone.
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	limited, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 3*testbed.Patience)
	t.Cleanup(cancel)
	allocator, cancel := chromedp.NewExecAllocator(limited, options...)
	t.Cleanup(cancel)
	b := new(browser)
	b.ctx, cancel = chromedp.NewContext(allocator, chromedp.WithListener(b.hear))
	t.Cleanup(cancel)
	b.do(t, chromedp.EmulateViewport(1280, 800))
	return b
}

func (b *browser) hear(event any) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
	case *log.EventEntryAdded:
		b.complaints = append(b.complaints, e.Entry.Text+" "+e.Entry.URL)
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, fmt.Sprint(e.ExceptionDetails))
	}
}

// wantClean fails if a page has asked another origin for anything, or upset the console.
func (b *browser) wantClean(t *testing.T, origin string) {
	t.Helper()
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if !slices.Contains(b.requests, origin+"/assets/style.css") {
		t.Errorf("the style sheet is not among the requests %v", b.requests)
	}
	for _, url := range b.requests {
		if !strings.HasPrefix(url, origin+"/") {
			t.Errorf("a page asked for %s", url)
		}
	}
	for _, complaint := range b.complaints {
		t.Errorf("the console says: %s", complaint)
	}
}

func (b *browser) do(t *testing.T, steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	testenv.Must(t, chromedp.Do(b.ctx, steps...))
}

func (b *browser) eval[T any](t *testing.T, expression string) T {
	t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// await waits until an expression is true, on this page or one that follows.
func (b *browser) await(t *testing.T, expression string) {
	t.Helper()
	testbed.Await(t, expression, func() bool {
		yes, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && !!(`+expression+`)`))
		return yes
	})
}

// texts returns the text of each element that a selector matches, with single spaces.
func (b *browser) texts(t *testing.T, selector string) []string {
	t.Helper()
	return b.eval[[]string](t, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent.trim().replace(/\s+/g, " "))`, selector))
}

// want fails unless the elements of a selector are as many as texts, and each holds its own.
func (b *browser) want(t *testing.T, selector string, texts ...string) {
	t.Helper()
	if got := b.texts(t, selector); !slices.EqualFunc(got, texts, strings.Contains) {
		t.Errorf("%s: got %q, want %q", selector, got, texts)
	}
}

// wantDrawn fails unless n elements match a selector, and each takes up room.
func (b *browser) wantDrawn(t *testing.T, selector string, n int) {
	t.Helper()
	areas := b.eval[[]float64](t, fmt.Sprintf(
		`[...document.querySelectorAll(%q)].map(e => e.getBoundingClientRect()).map(r => r.width * r.height)`, selector))
	if len(areas) != n || slices.Contains(areas, 0) {
		t.Errorf("%s: the areas are %v, want %d that are not zero", selector, areas, n)
	}
}
