// Package realsky holds only tests: those that take the two real SDSS fields
// from pixels to redshifts. They are together so that the fields are unpacked
// once, and here because they need both the photometry and a model.
package realsky
