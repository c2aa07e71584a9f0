// Package migrations holds the catalog's schema as numbered SQL files.
//
// Tables live in the private schema "internal". What astronomers use, views
// and functions, lives in "public". A released file is never edited: a change
// is a new file.
package migrations

import "embed"

// Files holds the migrations, in goose's format.
//
//go:embed *.sql
var Files embed.FS
