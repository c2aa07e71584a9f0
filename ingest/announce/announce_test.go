package announce

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	kafkago "github.com/segmentio/kafka-go"
	"pgregory.net/rapid"

	"nightshift/catalog"
	"nightshift/ingest/kafka"
	"nightshift/preprocess/survey"
)

func parser() Parser {
	surveys := survey.Builtin()
	return Parser{Surveys: surveys, Default: surveys["sdss"]}
}

func parse(text string) []catalog.Announcement {
	return parser().Parse(kafka.Message{Topic: "t", Partition: 1, Offset: 2, Value: []byte(text)})
}

func notify(event, key string) string {
	return fmt.Sprintf(`{"EventName": %[1]q, "Key": "b/k", "Records": [{"eventName": %[1]q, "s3": {"bucket": {"name": "b"}, "object": {"key": %[2]q, "size": 1}}}]}`, event, key)
}

func TestTilesAndMaps(t *testing.T) {
	const five = `"u": "/u", "g": "/g", "r": "/r", "i": "/i", "z": "/z"`
	for text, want := range map[string]string{
		`{"tile": "a", "survey": "sdss", "images": {` + five + `}, "catalog": "/c"}`:   "tile sdss a whole=true priority=1 giruz",
		"\uFEFF" + `{"Tile": "a", "SURVEY": "SDSS", "Images": {"R": "/r"}, "note": 1}`: "tile sdss a whole=false priority=1 r",
		`{"tile": "a", "images": {"r": "/r"}, "complete": true, "backfill": true}`:     "tile sdss a whole=true priority=2 r",
		`{"tile": "a", "survey": "des", "files": ["/cube.fits"], "catalog": null}`:     "tile des a whole=true priority=1 ",
		`{"map": "m", "uri": "file:///k.fits", "galaxy_density": 8.53}`:                "map  m whole=true priority=1 ",
	} {
		a := parse(text)[0]
		bands := strings.Join(slices.Sorted(maps.Keys(a.Inputs.Images)), "")
		if got := fmt.Sprintf("%s %s %s whole=%v priority=%d %s", a.Kind, a.Survey, a.Name, a.Whole, a.Priority, bands); got != want {
			t.Errorf("%s\n gave %s (%s), want %s", text, got, a.Error, want)
		}
	}
}

func TestBadMessagesNameTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		``:                                     "neither JSON",
		`[1]`:                                  "not a JSON object",
		`{}`:                                   `either "tile" or "map"`,
		`{"tile": 7}`:                          "/tile has the wrong type",
		`{"map": "m"}`:                         `needs a "uri"`,
		`{"tile": "a\u0000b"}`:                 "control characters",
		`{"tile": "a", "tile": "b"}`:           "duplicate",
		`SIMPLE  =   T`:                        `headers "tile" and "band"`,
		strings.Repeat("[", 1_000_00):          "JSON",
		`{"tile": "a", "images": {"y": "/y"}}`: `no band "y"`,
		`{"tile": "a", "images": {"r": "/1", "R": "/2"}}`: "exactly one URI",
		`{"tile": "a", "survey": "x", "files": ["/f"]}`:   `no survey "x"`,
		`{"tile": "a", "files": ["https://u:p@host/f"]}`:  "must not hold a user",
		notify("ObjectCreated:Put", "r/frame-r-%zz.fits"): "escape",
	} {
		if got := parse(text); len(got) != 1 || got[0].Kind != catalog.KindMessage || !strings.Contains(got[0].Error, want) {
			t.Errorf("%.60s gave %+v, want an error with %q", text, got, want)
		}
	}
}

func TestBucketNotifications(t *testing.T) {
	for _, text := range []string{
		notify("s3:ObjectCreated:Put", "r%2Fframe-g-t+1%2B2.fits"),
		notify("ObjectCreated:Copy", "r/frame-g-t+1%2B2.fits"),
	} {
		if got := parse(text); len(got) != 1 || got[0].Name != "t 1+2" || got[0].Inputs.Images["g"] != "s3://b/r/frame-g-t 1+2.fits" {
			t.Errorf("%s gave %+v", text, got)
		}
	}
	for _, text := range []string{
		`{"Service": "Amazon S3", "Event": "s3:TestEvent", "Bucket": "b"}`,
		notify("s3:ObjectRemoved:Delete", "frame-g-t.fits"),
		notify("s3:ObjectCreated:PutTagging", "frame-g-t.fits"),
		notify("ObjectCreated:Put", "README.txt"),
	} {
		if got := parse(text); len(got) != 0 {
			t.Errorf("%s gave %+v, want it skipped", text, got)
		}
	}
}

func TestAnyKeySurvivesItsEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tile := rapid.StringMatching(`[a-z %+&=?#é]{1,20}`).Draw(t, "tile")
		key := "night 1/frame-i-" + tile + ".fits.bz2"
		if got := parse(notify("s3:ObjectCreated:Put", url.QueryEscape(key))); got[0].Name != tile || got[0].Inputs.Images["i"] != "s3://b/"+key {
			t.Fatalf("%+v", got)
		}
	})
}

func TestFileAsTheMessage(t *testing.T) {
	record := kafka.Message{Value: []byte("BZh91AY"), Headers: []kafkago.Header{{Key: "Tile", Value: []byte("a")}, {Key: "band", Value: []byte("Z")}}}
	if a := parser().Parse(record)[0]; a.Inputs.Images["z"] != catalog.Inline || string(a.Payload) != "BZh91AY" || a.Whole {
		t.Errorf("%+v", a)
	}
	record.Value = append(record.Value, make([]byte, MaxInlineBytes)...)
	if a := parser().Parse(record)[0]; !strings.Contains(a.Error, "at most 64 MiB") || a.Payload != nil {
		t.Errorf("an oversized file gave %q", a.Error)
	}
}

func TestGroup(t *testing.T) {
	tiles, strangers, err := parser().Group([]string{
		"file:///a/frame-r-1.fits.bz2", "file:///a/frame-r-1.fits", "file:///a/frame-g-2.fits", "https://h/frame-g-1.fits?key=1", "file:///a/notes.txt",
	})
	if err != nil || len(tiles) != 2 || len(strangers) != 1 ||
		!maps.Equal(tiles[0].Images, map[string]string{"r": "file:///a/frame-r-1.fits", "g": "https://h/frame-g-1.fits?key=1"}) {
		t.Errorf("%+v, %v, %v", tiles, strangers, err)
	}
	if _, _, err := parser().Group([]string{"/a/frame-r-1.fits", "/b/frame-r-1.fits"}); err == nil {
		t.Error("two files of one band were accepted")
	}
}

func TestSDSSField(t *testing.T) {
	m, err := SDSSField("https://mirror/", "94-1-12", true)
	if err != nil || m.Images["u"] != "https://mirror/frames/301/94/1/frame-u-000094-1-0012.fits.bz2" ||
		m.Catalog != "https://mirror/301/94/1/photoObj-000094-1-0012.fits" || parser().Check(m) != nil {
		t.Errorf("%+v, %v", m, err)
	}
	if _, err := SDSSField("", "94-7-12", false); err == nil {
		t.Error("camera column 7 was accepted")
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"tile": "a", "images": {"r": "https://h/r"}}`))
	f.Add([]byte(notify("ObjectCreated:Put", "frame-r-1.fits")))
	f.Fuzz(func(t *testing.T, value []byte) {
		for _, a := range parser().Parse(kafka.Message{Value: value}) {
			if a.Name == "" || checkName(a.Name) != nil || (a.Kind == catalog.KindMessage) == (a.Error == "") {
				t.Fatalf("%+v", a)
			}
		}
	})
}
