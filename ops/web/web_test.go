package web_test

import (
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"nightshift/ops/testbed"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/testenv"
)

const (
	// markup would show as an element, or change the title, if it were not escaped.
	markup = `<script>document.title="ran"</script><img id=x>"'&amp;`
	secret = "hunter2"
)

// visited is a night in which a tile and a map were scored, two tiles failed and one waits.
type visited struct {
	*night
	dir                 string
	tile, kappa, failed string
	galaxies            int
	pages               []string
}

func TestStatusPage(t *testing.T) {
	dir := t.TempDir()
	store := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer store.Close()
	var signed []string
	for _, path := range simulatedFrames(t, dir) {
		signed = append(signed, store.URL+"/"+filepath.Base(path)+"?signature="+secret)
	}
	v := visited{night: startNight(t, dir, strings.Replace(store.URL, "//", "//reader:"+secret+"@", 1)), dir: dir}

	t.Run("an empty catalog", func(t *testing.T) {
		for path, text := range map[string]string{"/": "No good galaxies yet", "/tiles": "None.", "/models": "champion"} {
			v.await(t, path, text)
		}
	})

	missing := tileOf("=1+1", store.URL+"/frame-r-<b>.fits?signature="+secret)
	missing.Complete = true
	outside := tileOf(store.URL+"/named?signature="+secret, filepath.Join(t.TempDir(), "frame-r-<b id=x>.fits"))
	outside.Complete = true
	v.announce(t, missing)
	v.announce(t, tileOf(markup, signed...), simulatedMap(t, dir, "map "+markup), outside, tileOf("one band", signed[0]))
	testbed.Exec(t, v.database, `UPDATE internal.decisions SET reason = $1`, markup)
	testbed.Exec(t, v.database, `UPDATE internal.models SET card = card || $1`, markup)
	v.tile, v.kappa, v.failed = v.id(t, markup), v.id(t, "map "+markup), v.id(t, "=1+1")
	v.galaxies = testbed.Value[int](t, v.database, `SELECT count(*) FROM galaxies`)
	v.pages = []string{
		"/", "/tiles", "/tiles?show=failed", "/tiles?show=pending", "/tiles?show=maps", "/tiles?name=" + url.QueryEscape(markup),
		"/tile" + v.tile, "/tile" + v.kappa, "/tile" + v.failed,
		"/models?name=" + testbed.Value[string](t, v.database, `SELECT model FROM galaxies LIMIT 1`),
	}
	v.await(t, "/", `id="scored">2<`)
	v.await(t, "/", "&lt;img id=x&gt;&#34;&#39;&amp;amp;</p>")

	t.Run("no secrets", v.noSecrets)
	t.Run("bad requests", v.badRequests)
	t.Run("thumbnails", v.thumbnails)
	t.Run("metrics", func(t *testing.T) {
		for _, sample := range []string{
			`latency_seconds_count{kind="tile",lane="live"} 1`, `stage_seconds_count{kind="tile",stage="measure"} 1`,
			`failures_total{cause="fetch"} 1`, `failures_total{cause="outside_sources"} 1`, `objects_total{kind="tile"} ` + strconv.Itoa(v.galaxies),
		} {
			v.await(t, "/metrics", sample)
		}
	})
	t.Run("in Chromium", func(t *testing.T) {
		b := newBrowser(t)
		v.tonight(t, b)
		v.details(t, b)
		v.everyPage(t, b)
		b.wantClean(t, v.url)
		v.outages(t, b)
	})
}

func (v visited) noSecrets(t *testing.T) {
	address, err := url.Parse(v.database)
	testenv.Must(t, err)
	password, _ := address.User.Password()
	for _, path := range append(v.pages, "/metrics", "/readyz") {
		if status, body := v.get(t, path); status != http.StatusOK || strings.Contains(body, secret) || strings.Contains(body, password) {
			t.Errorf("%s has status %d, or holds a secret:\n%s", path, status, body)
		}
	}
}

func (v visited) badRequests(t *testing.T) {
	for path, want := range map[string]int{
		"/nothing": 404, "/tile": 404, "/tile?id=999": 404, "/tile?id=x": 404, "/tile" + v.tile + "&page=0": 404, "/tile" + v.tile + "&page=99": 404,
		"/thumbnails" + v.kappa: 404, "/thumbnails" + v.failed: 404, "/assets/": 404, "/pages/tile.html": 404,
		"/models?name=%00": 404, "/tiles?show=all": 400, "/tiles?name=%00%ff": 200,
	} {
		if status, body := v.get(t, path); status != want {
			t.Errorf("%s gives %d, want %d: %s", path, status, want, body)
		}
	}
	if status, _ := v.ask(t, http.MethodPost, "/tiles", ""); status != http.StatusMethodNotAllowed {
		t.Errorf("POST gives %d", status)
	}
	for host, want := range map[string]int{"localhost:1": 200, "[::1]": 200, "site.example": 421, "localhost.example": 421} {
		if status, _ := v.ask(t, http.MethodGet, "/tiles", host); status != want {
			t.Errorf("Host %s gives %d, want %d", host, status, want)
		}
	}
}

// brightness returns the mean green of the pixels within reach of a point.
func brightness(picture image.Image, at image.Point, reach int) (mean float64) {
	side := 2*reach + 1
	for i := range side * side {
		_, green, _, _ := picture.At(at.X-reach+i%side, at.Y-reach+i/side).RGBA()
		mean += float64(green) / float64(side*side)
	}
	return mean
}

func (v visited) thumbnails(t *testing.T) {
	sheet, err := png.Decode(strings.NewReader(v.await(t, "/thumbnails"+v.tile, "PNG")))
	testenv.Must(t, err)
	if width := sheet.Bounds().Dx(); width != 48*cutout.Side {
		t.Fatalf("the sheet of a full page is %d pixels wide", width)
	}
	coloured := 0
	for i := range 48 {
		centre := image.Pt(i*cutout.Side+cutout.Side/2, cutout.Side/2)
		if core, whole := brightness(sheet, centre, 1), brightness(sheet, centre, cutout.Side/2-1); core < 1.5*whole {
			t.Errorf("thumbnail %d has no galaxy at its centre: %.0f against %.0f", i, core, whole)
		}
		red, _, blue, _ := sheet.At(centre.X, centre.Y).RGBA()
		if max(red, blue)-min(red, blue) > 0x1000 {
			coloured++
		}
	}
	if coloured < 24 {
		t.Errorf("%d of 48 galaxies are in colour", coloured)
	}
}

func (v visited) tonight(t *testing.T, b *browser) {
	b.do(t, chromedp.Navigate(v.url))
	b.want(t, "#scored, #measured, #pending, #waiting, #failed", "2", strconv.Itoa(v.galaxies), "0", "1", "2")
	b.want(t, "#progress .lane", "2 of 5")
	b.wantDrawn(t, "#sky .covered, #sky .pin", 2)
	b.want(t, "#sky .pin title", markup)
	b.wantDrawn(t, "#nz .area", 2)
	good := testbed.Value[string](t, v.database, `SELECT count(*)::text FROM galaxies WHERE good`)
	b.want(t, "#nz td.n", good, good)
	b.wantDrawn(t, "#cosmology .area.cnn, #cosmology .area.power_spectrum", 4)
	b.want(t, "#cosmology .s8", testbed.Column[string](t, v.database, `SELECT round(s8::numeric, 3)::text FROM cosmology ORDER BY method`)...)
	if clipped := b.eval[[]string](t, `[...document.querySelectorAll("section")].filter(s => s.scrollWidth > s.clientWidth).map(s => s.id)`); len(clipped) > 0 {
		t.Errorf("the panels %q are too narrow", clipped)
	}
	b.want(t, "#history p", markup, markup)
	b.want(t, "#failures .name", "/named", "=1+1")
	b.want(t, "#failures .cause", "frame-r-<b id=x>.fits", "404 Not Found")
}

func (v visited) details(t *testing.T, b *browser) {
	b.do(t, chromedp.Click(chromedp.CSS("#sky .pin")))
	b.await(t, `document.querySelector("#thumbnails[data-settled][hidden]")`)
	b.want(t, "h1", markup)
	b.wantDrawn(t, ".cards .stamp image", 48)
	b.wantDrawn(t, ".cards li:first-child .area", 1)
	b.want(t, ".cards li:first-child b", testbed.Value[string](t, v.database,
		`SELECT round(z_phot::numeric, 3)::text FROM galaxies ORDER BY good DESC, mag_r LIMIT 1`))
	b.do(t, chromedp.Click(chromedp.CSS("a[rel=next]")))
	b.await(t, `location.search.endsWith("page=2") && document.querySelector("#thumbnails[data-settled][hidden]")`)
	b.wantDrawn(t, ".cards li", min(v.galaxies-48, 48))

	b.do(t, chromedp.Click(chromedp.CSS("td a.name")))
	b.await(t, `location.hash`)
	b.want(t, "#card pre", markup)

	b.do(t, chromedp.Navigate(v.url+"/tiles"), chromedp.SendKeys(chromedp.CSS("input"), "<scr\r"))
	b.await(t, `location.search`)
	b.want(t, "td .name", markup)
}

// everyPage checks that names stay text, and that a phone need not scroll sideways.
func (v visited) everyPage(t *testing.T, b *browser) {
	b.do(t, chromedp.EmulateViewport(390, 800))
	for _, path := range v.pages {
		b.do(t, chromedp.Navigate(v.url+path))
		got := b.eval[string](t, `[document.title.split(" ")[0], document.scripts.length, document.querySelectorAll("#x").length,
			document.documentElement.scrollWidth > innerWidth].join()`)
		if want := "Nightshift,1,0,false"; got != want {
			t.Errorf("%s: title, scripts, planted elements and overflow are %s, want %s", path, got, want)
		}
	}
}

// outages takes away Postgres, and then the daemon, which comes back to find
// the files gone and the galaxies red.
func (v visited) outages(t *testing.T, b *browser) {
	// The page asks again as soon as it is looked at.
	refreshed := func(condition string) {
		t.Helper()
		b.await(t, fmt.Sprintf(`(%s) || !document.dispatchEvent(new Event("visibilitychange"))`, condition))
	}
	b.do(t, chromedp.Navigate(v.url))
	mend := testbed.CutOff(t, v.database)
	refreshed(`document.querySelector("#health .down") && document.querySelector("main").textContent.includes("Postgres is not answering")`)
	mend()
	refreshed(`document.querySelector("#scored")`)
	v.stop()
	refreshed(`!document.querySelector("#stale").hidden`)
	testenv.Must(t, os.RemoveAll(v.dir))
	testbed.Exec(t, v.database, `INSERT INTO internal.observations
			(observation_id, tile_id, object_id, ra, "dec", healpix, penalty, zone, best, good, retracted, survey, tile, flags, mag_g, mag_r)
		SELECT gen_random_uuid(), tile_id, object_id, ra, "dec", healpix, 0, zone, false, false, false, survey, tile, '{}', 19.5, 17.5
		FROM internal.observations, generate_series(1, 10)`)
	v.start(t)
	refreshed(`document.querySelector("#stale").hidden && document.querySelector(".drift")`)
	b.do(t, chromedp.Click(chromedp.CSS(".drift a")))
	b.await(t, `/g-r/.test(document.querySelector("#drift .failed")?.closest("tr").textContent)`)

	testbed.Exec(t, v.database, `UPDATE internal.tiles SET revision = revision + 1`) // which the browser has no thumbnails of
	b.do(t, chromedp.Navigate(v.url+"/tile"+v.tile))
	b.await(t, `!document.querySelector("#thumbnails").hidden`)
	b.want(t, "#thumbnails", "404 Not Found")
	b.wantDrawn(t, ".cards li", 48)
}
