package fits_test

import (
	"bytes"
	"testing"

	"nightshift/preprocess/fits"
)

// FuzzParse reads all that a file holds. The cards are lines of text, since a
// fuzzer would spend its time on their padding.
func FuzzParse(f *testing.F) {
	const table = "XTENSION='BINTABLE'\nBITPIX=8\nNAXIS=2\n"
	const tiled = table + "NAXIS1=24\nNAXIS2=1\nPCOUNT=8\nTFIELDS=3\nTTYPE1='COMPRESSED_DATA'\nTFORM1='1PB'\nTTYPE2='ZSCALE'\nTFORM2='D'\nTTYPE3='ZZERO'\nTFORM3='D'\n" +
		"ZIMAGE=T\nZBITPIX=-32\nZNAXIS=3\nZNAXIS1=2\nZNAXIS2=1\nZNAXIS3=1\nZTILE1=2\nZBLANK=1\nZDITHER0=5\nZQUANTIZ='SUBTRACTIVE_DITHER_2'\nZNAME1='BYTEPIX'\nZVAL1=4\n"
	data := append([]byte{0, 0, 0, 8, 0, 0, 0, 0}, make([]byte, 40)...)
	for _, cards := range []string{
		"XTENSION='IMAGE'\nBITPIX=16\nNAXIS=3\nNAXIS1=2\nNAXIS2=2\nNAXIS3=2\nBZERO=1\nBLANK=0\nA='x&'\nCONTINUE  'y'",
		"XTENSION='IMAGE'\nBITPIX=8\nNAXIS=1\nNAXIS1=9\nPCOUNT=0\nGCOUNT=1\nDATASUM='8'",
		table + "NAXIS1=24\nNAXIS2=1\nPCOUNT=16\nTHEAP=24\nTFIELDS=5\nTFORM1='PA'\nTFORM2='2I'\nTNULL2=0\nTFORM3='9X'\nTFORM4='2L'\nTFORM5='K'\nTZERO5=1",
		table + "NAXIS1=16\nNAXIS2=2\nPCOUNT=16\nTFIELDS=2\nTFORM1='QE'\nTFORM2='0D'",
		"XTENSION='TABLE'\nBITPIX=8\nNAXIS=2\nNAXIS1=8\nNAXIS2=2\nTFIELDS=2\nTFORM1='I3'\nTBCOL1=1\nTFORM2='F4.1'\nTBCOL2=5",
		tiled + "ZCMPTYPE='RICE_1'", tiled + "ZCMPTYPE='NOCOMPRESS'", tiled + "ZCMPTYPE='GZIP_2'",
	} {
		f.Add([]byte(cards), data)
	}
	f.Fuzz(func(t *testing.T, cards, data []byte) {
		var lines []string
		for line := range bytes.SplitSeq(cards, []byte("\n")) {
			lines = append(lines, string(line))
		}
		file, err := fits.Parse(bytes.Join([][]byte{primary("BITPIX=8 NAXIS=0"), header(lines...), data}, nil))
		if err != nil {
			return
		}
		for _, hdu := range file.HDUs {
			readAll(t, hdu)
		}
	})
}

func readAll(t *testing.T, hdu *fits.HDU) {
	size := 1.0
	for _, n := range hdu.Shape {
		size *= float64(n)
	}
	if hdu.Kind == fits.Image && size < 1e6 {
		if pixels, err := hdu.Pixels(nil); err == nil && len(pixels) != int(size) {
			t.Fatalf("%d pixels for shape %v", len(pixels), hdu.Shape)
		}
		_, _ = hdu.Bits(hdu.Planes()-1, nil)
	}
	table, err := hdu.Table()
	if err != nil {
		return
	}
	for _, c := range table.Columns {
		if values, err := c.Float64s(); err == nil && len(values) != table.Rows*c.Repeat {
			t.Fatalf("%d values in %d rows of %d", len(values), table.Rows, c.Repeat)
		}
		_, _, _ = c.Int64s()
		_, _, _ = c.Bools()
		_, _ = c.Strings()
		_, _ = c.Row(table.Rows - 1)
	}
}
