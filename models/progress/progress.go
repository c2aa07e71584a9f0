// Package progress lets long computations say how far they are.
package progress

// Func is told that done of total units of a named stage are finished, with a
// short note such as the current loss. A nil Func reports nothing.
type Func func(stage string, done, total int, note string)

// Report calls f unless it is nil.
func (f Func) Report(stage string, done, total int, note string) {
	if f != nil {
		f(stage, done, total, note)
	}
}
