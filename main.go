// Nightshift turns survey imaging into photometric redshifts, and convergence
// maps into cosmological parameters, in a Postgres catalog.
package main

import (
	"os"

	"nightshift/ops/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
