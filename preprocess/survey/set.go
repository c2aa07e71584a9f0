package survey

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Set holds profiles by their names, in lower case.
type Set map[string]*Profile

// Get returns the profile of that name, in any letter case.
func (s Set) Get(name string) (*Profile, error) {
	if p := s[strings.ToLower(name)]; p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("there is no survey %.64q: use one of %s, or add its profile to surveys in the config file",
		name, strings.Join(slices.Sorted(maps.Keys(s)), ", "))
}

// Sorted returns the profiles by name, but for first, which leads if it is one of them.
func (s Set) Sorted(first *Profile) []*Profile {
	rank := func(p *Profile) string {
		if p == first {
			return ""
		}
		return p.Name
	}
	return slices.SortedFunc(maps.Values(s), func(a, b *Profile) int { return strings.Compare(rank(a), rank(b)) })
}
