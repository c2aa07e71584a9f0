package cli

import (
	"strconv"
	"testing"
)

func TestOnlyAnExactSpellingIsAnIntegerID(t *testing.T) {
	for id, want := range map[string]bool{
		"0": true, "-7": true, "1237649770260463687": true, "9223372036854775807": true, "-9223372036854775807": true,
		"": false, "-": false, "-0": false, "007": false, "+7": false, "1.0": false, "J1234": false,
		"9223372036854775808": false, "9999999999999999999": false, "18446744073709551617": false, "-9999999999999999999": false,
	} {
		if n, ok := exactInteger(id); ok != want || ok && strconv.FormatInt(n, 10) != id {
			t.Errorf("%q gives %d, %v", id, n, ok)
		}
	}
}
