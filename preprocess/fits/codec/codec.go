// Package codec decodes the tiles of compressed FITS images (FITS 4.0, section
// 10.4). No input makes a decoder panic, or use memory out of proportion to dst.
package codec

import "errors"

var errShort = errors.New("the compressed bytes end before the pixels do")
