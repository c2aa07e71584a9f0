package announce

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"nightshift/catalog"
	"nightshift/ingest/kafka"
)

// Parse returns what a record announces. That is nothing for a tombstone, and
// for a bucket notification of anything but a new file of some survey. A record
// that cannot be understood gives one announcement of KindMessage, with the cause.
func (p Parser) Parse(record kafka.Message) []catalog.Announcement {
	announcements, name, err := p.parse(record)
	if err == nil {
		return announcements
	}
	where := fmt.Sprintf("%s/%d/%d", record.Topic, record.Partition, record.Offset)
	if name == "" || checkName(name) != nil {
		return []catalog.Announcement{{Kind: catalog.KindMessage, Name: where, Error: err.Error()}}
	}
	return []catalog.Announcement{{Kind: catalog.KindMessage, Name: name, Error: fmt.Sprintf("message %s: %v", where, err)}}
}

// fileSignatures begin a FITS file: plain, gzip and bzip2.
var fileSignatures = []string{"SIMPLE  =", "\x1f\x8b", "BZh"}

func (p Parser) parse(record kafka.Message) (announcements []catalog.Announcement, name string, err error) {
	if record.Value == nil {
		return nil, "", nil
	}
	if slices.ContainsFunc(fileSignatures, func(s string) bool { return bytes.HasPrefix(record.Value, []byte(s)) }) {
		a, err := p.inline(record)
		return []catalog.Announcement{a}, a.Name, err
	}
	if len(record.Value) > MaxJSONBytes {
		return nil, "", fmt.Errorf("the message has %d bytes and is no FITS file; a JSON announcement has at most %d", len(record.Value), MaxJSONBytes)
	}
	var body struct {
		Message
		notification
	}
	text := bytes.TrimPrefix(record.Value, []byte("\uFEFF"))
	if err := json.Unmarshal(text, &body, json.MatchCaseInsensitiveNames(true)); err != nil {
		return nil, body.Name(), jsonFault(err)
	}
	messages := []Message{body.Message}
	if body.Name() == "" && (body.Records != nil || body.Event != "") {
		if messages, err = p.created(body.Records); err != nil {
			return nil, "", err
		}
	}
	for _, m := range messages {
		a, err := p.announcement(m)
		if err != nil {
			return nil, m.Name(), err
		}
		announcements = append(announcements, a)
	}
	return announcements, "", nil
}

// jsonFault says what is wrong without quoting the message, which may hold secrets.
func jsonFault(err error) error {
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.JSONPointer != "" {
		return fmt.Errorf("the value at %.64s has the wrong type", semantic.JSONPointer)
	}
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("the message is neither JSON nor a FITS file (at byte %d: %w)", syntactic.ByteOffset, syntactic.Err)
	}
	return errors.New("the message is not a JSON object")
}

// inline understands a record whose value is one band's file.
func (p Parser) inline(record kafka.Message) (catalog.Announcement, error) {
	headers := map[string]string{}
	for _, h := range record.Headers {
		headers[strings.ToLower(h.Key)] = string(h.Value)
	}
	m := Message{Tile: headers["tile"], Survey: headers["survey"],
		Images: map[string]string{headers["band"]: catalog.Inline}}
	if m.Tile == "" || headers["band"] == "" {
		return catalog.Announcement{Name: m.Tile}, errors.New(`a FITS file as a message needs the Kafka headers "tile" and "band"`)
	}
	if len(record.Value) > MaxInlineBytes {
		return catalog.Announcement{Name: m.Tile}, fmt.Errorf("a FITS file in a message has at most %d MiB: announce its URI", MaxInlineBytes>>20)
	}
	a, err := p.announcement(m)
	a.Payload = record.Value
	return a, err
}

// notification is a bucket notification of AWS, MinIO or Ceph.
type notification struct {
	// Event is set in AWS's test event.
	Event   string
	Records []event
}

type event struct {
	EventName string
	S3        struct {
		Bucket struct{ Name string }
		Object struct{ Key string }
	}
}

// created returns a message for each new object whose name some survey knows.
func (p Parser) created(events []event) ([]Message, error) {
	var messages []Message
	for _, e := range events {
		// Tagging an object is "created" too, in MinIO.
		action, created := strings.CutPrefix(strings.TrimPrefix(e.EventName, "s3:"), "ObjectCreated:")
		if !created || !slices.Contains([]string{"Put", "Post", "Copy", "CompleteMultipartUpload"}, action) {
			continue
		}
		key, err := url.QueryUnescape(e.S3.Object.Key)
		if err != nil || key == "" || e.S3.Bucket.Name == "" {
			return nil, cmp.Or(err, errors.New("the bucket notification lacks a bucket or a key"))
		}
		if m, ok := p.identify("s3://" + e.S3.Bucket.Name + "/" + key); ok {
			messages = append(messages, m)
		}
	}
	return messages, nil
}
