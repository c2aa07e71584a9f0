package fits

import (
	"encoding/binary"
	"fmt"
	"math"
)

// checksum is the 32-bit ones' complement sum of FITS 4.0, section 4.4.2.7.
type checksum uint32

// add adds big-endian words; a last word that is short is filled with zeros.
func (c checksum) add(b []byte) checksum {
	sum := uint64(c)
	for ; len(b) >= 8; b = b[8:] {
		pair := binary.BigEndian.Uint64(b)
		sum += pair>>32 + pair&math.MaxUint32
	}
	for i, v := range b {
		sum += uint64(v) << (24 - 8*(i%4))
	}
	return fold(sum)
}

func fold(sum uint64) checksum {
	for sum > math.MaxUint32 {
		sum = sum>>32 + sum&math.MaxUint32
	}
	return checksum(sum)
}

// verifySums compares the data with DATASUM. Many programs copy the checksum
// cards into a cutout or an edited file, where they mean nothing. Such stale
// cards are told from damaged data by the header, which then disagrees with
// CHECKSUM as well, and are ignored.
func (h *HDU) verifySums(pad region) error {
	stated, ok := h.Header.Int("DATASUM")
	if !ok || stated < 0 || stated > math.MaxUint32 {
		return nil
	}
	if h.Header.Has("CHECKSUM") && fold(uint64(h.headerSum)+uint64(stated)) != math.MaxUint32 {
		return nil
	}
	var sum checksum
	whole := h.data.size &^ 3
	err := h.data.chunks(0, int(whole/4), 4, func(_ int, b []byte) error {
		sum = sum.add(b)
		return nil
	})
	if err != nil {
		return err
	}
	last := h.data
	last.offset, last.size = last.offset+whole, last.size-whole
	var tail []byte
	for _, r := range []region{last, pad} {
		b, err := r.read(0, r.size, nil)
		if err != nil {
			return err
		}
		tail = append(tail, b...)
	}
	if h.Kind == ASCIITable {
		for range padding(h.data.size) - pad.size {
			tail = append(tail, ' ')
		}
	}
	if sum = sum.add(tail); int64(sum) != stated {
		return fmt.Errorf("the data is damaged: its checksum is %d, and DATASUM says %d", sum, stated)
	}
	return nil
}
