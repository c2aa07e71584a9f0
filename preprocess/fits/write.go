package fits

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strconv"
)

// Writer writes HDUs one after another. Each is complete, and flushed, once
// its own writer is closed.
type Writer struct {
	w       io.Writer
	buf     []byte
	written int64 // bytes that have left buf
	err     error // the first failure
}

// NewWriter returns a Writer of a new file.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

func (w *Writer) position() int64 { return w.written + int64(len(w.buf)) }

func (w *Writer) fail(err error) error {
	if w.err == nil {
		w.err = err
	}
	return w.err
}

// flush writes the buffer out once it holds more than threshold bytes.
func (w *Writer) flush(threshold int) error {
	if len(w.buf) > threshold {
		if w.err == nil {
			_, w.err = w.w.Write(w.buf)
		}
		w.written += int64(len(w.buf))
		w.buf = w.buf[:0]
	}
	return w.err
}

const flushBytes = 64 << 10

// header writes the mandatory cards of an extension, or of the primary HDU if
// nothing is written yet, and then the given ones.
func (w *Writer) header(extension string, bitpix int, shape []int, cards []Card) error {
	all := []Card{{Key: "XTENSION", Value: extension}, {Key: "BITPIX", Value: bitpix}, {Key: "NAXIS", Value: len(shape)}}
	for i, n := range shape {
		all = append(all, Card{Key: "NAXIS" + strconv.Itoa(i+1), Value: n})
	}
	if w.position() == 0 {
		all[0] = Card{Key: "SIMPLE", Value: true}
		all = append(all, Card{Key: "EXTEND", Value: true})
	} else {
		all = append(all, Card{Key: "PCOUNT", Value: 0}, Card{Key: "GCOUNT", Value: 1})
	}
	b, err := encodeHeader(append(all, cards...))
	w.buf = append(w.buf, b...)
	return w.fail(err)
}

func (w *Writer) endHDU() error {
	w.buf = append(w.buf, make([]byte, padding(w.position()))...)
	return w.flush(0)
}

func (w *Writer) putFloat32s(values []float32) {
	for _, v := range values {
		w.buf = binary.BigEndian.AppendUint32(w.buf, math.Float32bits(v))
		if len(w.buf) > flushBytes {
			_ = w.flush(0) // kept in w.err
		}
	}
}

// Image writes a float32 image whose shape is given fastest axis first. With
// no shape it writes a header alone.
func (w *Writer) Image(shape []int, pixels []float32, cards ...Card) error {
	image, err := w.BeginImage(shape, cards...)
	if err != nil {
		return err
	}
	if err := image.Write(pixels); err != nil {
		return err
	}
	return image.Close()
}

// ImageWriter takes an image's pixels in pieces.
type ImageWriter struct {
	w    *Writer
	left int
}

// BeginImage is Image for pixels that come in pieces.
func (w *Writer) BeginImage(shape []int, cards ...Card) (*ImageWriter, error) {
	if err := w.header("IMAGE", -32, shape, cards); err != nil {
		return nil, err
	}
	return &ImageWriter{w: w, left: product(shape...)}, nil
}

// Write adds the next pixels.
func (i *ImageWriter) Write(pixels []float32) error {
	if i.left -= len(pixels); i.left < 0 {
		return i.w.fail(fmt.Errorf("%d pixels more than the image's shape holds", -i.left))
	}
	i.w.putFloat32s(pixels)
	return i.w.err
}

// Close ends the image, which must be full.
func (i *ImageWriter) Close() error {
	if i.left > 0 {
		return i.w.fail(fmt.Errorf("the image lacks %d pixels", i.left))
	}
	return i.w.endHDU()
}
