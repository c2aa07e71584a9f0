package config

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"nightshift/preprocess/survey"
)

// addSurveys reads a list of profiles. One with the name of a built-in profile changes
// only the keys that it gives.
func addSurveys(s survey.Set, list *yaml.Node) error {
	if list.Kind != yaml.SequenceNode {
		return fmt.Errorf("surveys is a list of profiles, each beginning with \"- name:\"; the built-in ones are %s",
			strings.Join(slices.Sorted(maps.Keys(s)), ", "))
	}
	for _, node := range list.Content {
		var head struct{ Name string }
		if err := node.Decode(&head); err != nil {
			return err
		}
		name := strings.ToLower(head.Name)
		if s[name] == nil {
			s[name] = new(survey.Profile)
		}
		if err := decodeStrictly(node, s[name]); err != nil {
			return fmt.Errorf("survey %s: %w", name, err)
		}
		s[name].Name = name
		if err := s[name].Validate(); err != nil {
			return err
		}
	}
	return nil
}

var unknownField = regexp.MustCompile(`field (.+) not found in type`)

func decodeStrictly(node *yaml.Node, into *survey.Profile) error {
	text, err := yaml.Marshal(node) // only a Decoder can refuse unknown keys
	if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err = decoder.Decode(into); err == nil {
		return nil
	}
	if match := unknownField.FindStringSubmatch(err.Error()); match != nil {
		return unknown(match[1], nearest(keyOf(match[1]), yamlKeys(reflect.TypeOf(*into))))
	}
	return err
}

func yamlKeys(t reflect.Type) (keys []string) {
	switch t.Kind() {
	case reflect.Slice:
		return yamlKeys(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			keys = append(append(keys, field.Tag.Get("yaml")), yamlKeys(field.Type)...)
		}
	}
	return keys
}
