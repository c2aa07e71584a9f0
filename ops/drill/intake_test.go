package drill

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"nightshift/ingest/announce"
	"nightshift/ingest/kafka"
	"nightshift/ops/testbed"
)

func TestBadInputIsRecordedAndTheNextTileIsScored(t *testing.T) {
	s := newSite(t)
	tile := s.simulate(1, 1)[0]
	frame, err := os.ReadFile(tile.Frames[2])
	must(t, err)
	write := func(dir, name string, data []byte) string {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		return filepath.Join(dir, name)
	}
	private := write(t.TempDir(), "private.fits", frame)
	must(t, os.Symlink(private, filepath.Join(s.dir, "link.fits")))
	var strays, cuts atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer elsewhere.Close()
	web := s.web(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case !strings.HasPrefix(r.URL.Path, "/open/") || strings.Contains(r.URL.Path, ".."):
			strays.Add(1)
		case r.URL.Path == "/open/away.fits":
			http.Redirect(w, r, elsewhere.URL+"/open/x.fits", http.StatusFound)
		case r.URL.Query().Has("cut") && cuts.Add(1) <= 2:
			w.Header().Set("Content-Length", fmt.Sprint(len(frame)))
			_, _ = w.Write(frame[:len(frame)*7/10])
		default:
			return true
		}
		return false
	})
	withR := func(name, uri string) announce.Message {
		m := tileMessage(name, tile.Frames, onDisk)
		m.Images["r"] = uri
		return m
	}
	lying := bytes.Replace(frame, []byte("NAXIS1  =                  160"), []byte("NAXIS1  =           2000000000"), 1)
	bad := map[string][2]string{
		"missing":      {s.dir + "/none.fits", "no such file"},
		"truncated":    {write(s.dir, "short.fits", frame[:len(frame)/2]), "truncated"},
		"empty":        {write(s.dir, "empty.fits", nil), "empty.fits"},
		"lying":        {write(s.dir, "lying.fits", lying), "lying.fits"},
		"outside":      {private, "outside the configured sources"},
		"dots":         {s.dir + "/../" + filepath.Base(filepath.Dir(private)) + "/private.fits", "outside the configured sources"},
		"symlink":      {s.dir + "/link.fits", "outside the configured sources"},
		"other server": {elsewhere.URL + "/open/x.fits", "outside the configured sources"},
		"web dots":     {web.URL + "/open/%2e%2e/closed/x.fits", "outside the configured sources"},
		"redirect":     {web.URL + "/open/away.fits", "outside the configured sources"},
		"not found":    {web.URL + "/open/none.fits", "404"},
		"folder":       {s.dir, "not a regular file"},
	}
	s.serve()
	// One key, so that the good tile stands behind the bad messages in its partition.
	behind := func(text string) kafka.Message { return kafka.Message{Key: []byte("good"), Value: []byte(text)} }
	s.publish(behind("not JSON"), behind(strings.Repeat("x", 2<<20)), behind(`{"tile": "no images"}`))
	for name, c := range bad {
		s.publish(withR(name, c[0]))
	}
	s.publish(withR("stops at 70%", below(web.URL+"/open")(tile.Frames[2])+"?cut"), tileMessage("good", tile.Frames, onDisk))

	for name, c := range bad {
		wantText(t, name, s.await(name, "failed"), c[1])
	}
	for _, name := range []string{"good", "stops at 70%"} {
		s.await(name, "done")
		s.checkRows(name, tile.Frames)
	}
	s.settle()
	messages := strings.Join(testbed.Column[string](t, s.database, "SELECT error FROM tiles WHERE kind = 'message' AND state = 'failed'"), "\n")
	for _, want := range []string{"neither JSON nor a FITS file", "2097152 bytes", `needs "images"`} {
		wantText(t, "the ledger", messages, want)
	}
	if strays.Load() > 0 || cuts.Load() != 3 {
		t.Errorf("%d requests left the sources, and the cut file was asked for %d times", strays.Load(), cuts.Load())
	}
}

func TestBandsArriveInAnyOrderAndForm(t *testing.T) {
	s := newSite(t)
	tiles := s.simulate(3, 2)
	s.serve("--band-timeout=1s")
	band := func(tile, b int) kafka.Message { // with no key, so on any partition
		return s.record(fmt.Sprintf(`{"tile": %q, "images": {%q: %q}}`, tiles[tile].Tile, "ugriz"[b:b+1], tiles[tile].Frames[b]))
	}
	for _, b := range []int{4, 0, 3, 1, 2} {
		frame, err := os.ReadFile(tiles[1].Frames[b])
		must(t, err)
		s.publish(band(0, b), kafka.Message{Value: frame, Headers: []kafkago.Header{
			{Key: "tile", Value: []byte(tiles[1].Tile)}, {Key: "band", Value: []byte("ugriz"[b : b+1])},
		}})
	}
	s.publish(band(2, 0), band(2, 2), band(2, 3))
	wantText(t, "the cause", s.await(tiles[2].Tile, "incomplete"), "never arrived: g, z")
	s.publish(band(2, 4), band(2, 1))
	for _, tile := range tiles {
		s.await(tile.Tile, "done")
		s.checkRows(tile.Tile, tile.Frames)
	}
}

func TestNewContentReplacesATilesRows(t *testing.T) {
	s := newSite(t)
	before, after := s.simulate(1, 3)[0], s.simulate(1, 4)[0]
	s.serve()
	s.run(append([]string{"publish"}, before.Frames...)...)
	s.await(before.Tile, "done")
	old := s.galaxies()
	for b := range before.Frames {
		must(t, os.Rename(after.Frames[b], before.Frames[b]))
	}
	s.run(append([]string{"publish"}, before.Frames...)...)
	s.settle()
	s.checkRows(before.Tile, before.Frames)
	if slices.Equal(old, s.galaxies()) {
		t.Error("the rows did not change")
	}
}

func TestSecondDaemonJoinsInTheMiddle(t *testing.T) {
	s := newSite(t)
	tiles := s.simulate(100, 5)
	var joined atomic.Bool
	web := s.web(func(http.ResponseWriter, *http.Request) bool {
		if !joined.Load() {
			time.Sleep(500 * time.Millisecond) // leaves work for the second
		}
		return true
	})
	first := s.serve("--workers=1")
	var second *testbed.Process
	for i, tile := range tiles {
		if s.publish(tileMessage(tile.Tile, tile.Frames, below(web.URL+"/open"))); i == 50 {
			s.await(tiles[0].Tile, "done")
			second = s.serve()
		}
	}
	testbed.Await(t, "the second daemon to score", func() bool { return strings.Contains(second.Log(), "msg=scored") })
	joined.Store(true)
	s.settle()
	objects := testbed.Value[int](t, s.database, "SELECT sum(objects) FROM tiles")
	if done, rows := s.count("tiles WHERE state = 'done'"), s.count("observations"); done != 100 || rows != objects || !first.Running() {
		t.Errorf("%d tiles are done, with %d objects and %d rows", done, objects, rows)
	}
}

func TestBackfillDoesNotDelayTonight(t *testing.T) {
	s := newSite(t)
	tile := s.simulate(1, 6)[0]
	web := s.web(func(w http.ResponseWriter, r *http.Request) bool {
		time.Sleep(200 * time.Millisecond)
		http.NotFound(w, r)
		return false
	})
	s.serve("--workers=2")
	const backlog = 5000
	var records []kafka.Message
	for i := range backlog {
		records = append(records, s.record(tileMessage(fmt.Sprint("old", i), tile.Frames, below(web.URL+"/open"))))
	}
	must(t, s.cluster.Publish(t.Context(), s.cluster.Lane(true), records...))
	testbed.Await(t, "the backfill to be queued", func() bool { return s.count("tiles") == backlog })
	s.publish(tileMessage("tonight", tile.Frames, onDisk))
	s.await("tonight", "done")
	if waiting := s.count("tiles WHERE state = 'queued'"); waiting < backlog/2 {
		t.Errorf("tonight's tile let %d of the backfill go first", backlog-waiting)
	}
}

func TestOffsetsLostToRetentionAreReported(t *testing.T) {
	s := newSite(t)
	daemon := s.serve()
	lane, message := s.cluster.Lane(false), kafka.Message{Key: []byte("one partition"), Value: []byte(`{"Event": "s3:TestEvent"}`)}
	s.publish(message)
	s.settle()
	daemon.Kill()
	s.publish(message, message, message)
	admin := &kafkago.Client{Addr: kafkago.TCP(testbed.SharedKafka(t).Plain)}
	_, err := admin.AlterConfigs(t.Context(), &kafkago.AlterConfigsRequest{Resources: []kafkago.AlterConfigRequestResource{{
		ResourceType: kafkago.ResourceTypeTopic, ResourceName: s.topic,
		Configs: []kafkago.AlterConfigRequestConfig{{Name: "retention.ms", Value: "1"}},
	}}})
	must(t, err)
	testbed.Await(t, "retention to delete the messages", func() bool {
		positions, _ := s.cluster.Positions(t.Context(), lane)
		return slices.ContainsFunc(positions, func(p kafka.Position) bool { return p.Lost() == 3 })
	})
	must(t, daemon.Start())
	testbed.Await(t, "the loss to be in the ledger", func() bool { return s.count("tiles WHERE error LIKE 'retention deleted 3 %'") == 1 })
}
