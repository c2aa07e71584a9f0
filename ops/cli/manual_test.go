package cli

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"nightshift/preprocess/testenv"
)

// eachInManual calls check with the first group of each match in each page.
func eachInManual(t *testing.T, pattern string, check func(page, found string)) {
	pages, err := filepath.Glob("../../docs/*.md")
	testenv.Must(t, err)
	matches := 0
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		testenv.Must(t, err)
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(strings.ReplaceAll(string(text), "\\\n", " "), -1) {
			matches++
			check(page, match[1])
		}
	}
	if matches == 0 {
		t.Errorf("nothing matches %s", pattern)
	}
}

// The walk-through's commands are run, in ops/drill. Most others name the reader's own files.
func TestTheManualsCommandsParse(t *testing.T) {
	anyFile := kong.NamedMapper("existingfile", kong.MapperFunc(func(c *kong.DecodeContext, _ reflect.Value) error {
		_, err := c.Scan.PopValue("file")
		return err
	}))
	word := regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
	eachInManual(t, "(?m)(?:^(?:[$#] )?|`|bin/|-u nightshift )nightshift ([a-z](?:\"[^\"]*\"|'[^']*'|[^`\n#|>&;])*)", func(page, line string) {
		args := word.FindAllString(strings.TrimSuffix(line, " 2"), -1)
		for i := range args {
			args[i] = strings.Trim(args[i], `"'`)
		}
		traced, err := kong.Trace(newParser(anyFile), args)
		testenv.Must(t, err)
		if traced.Error != nil {
			t.Errorf("%s: nightshift %s: %v", page, line, traced.Error)
		}
	})
}

func TestTheManualsTargetsExist(t *testing.T) {
	files, err := filepath.Glob("../*/*.mk")
	testenv.Must(t, err)
	var rules string
	for _, file := range append(files, "../../Makefile") {
		text, err := os.ReadFile(file)
		testenv.Must(t, err)
		rules += "\n" + string(text)
	}
	eachInManual(t, "(?m)(?:^(?:\\$ )?|`)make ([a-z-]+)", func(page, target string) {
		if !strings.Contains(rules, "\n"+target+":") {
			t.Errorf("%s: there is no target %s", page, target)
		}
	})
}

func TestTheManualsLinksLead(t *testing.T) {
	eachInManual(t, `\]\(([^):]+)\)`, func(page, link string) {
		file, anchor, _ := strings.Cut(link, "#")
		target := page
		if file != "" {
			target = filepath.Join(filepath.Dir(page), file)
		}
		text, err := os.ReadFile(target)
		if err != nil || anchor != "" && !regexp.MustCompile(`(?im)^#+ \W*`+strings.ReplaceAll(anchor, "-", `\W+`)+`\W*$`).Match(text) {
			t.Errorf("%s: the link %s leads nowhere", page, link)
		}
	})
}
