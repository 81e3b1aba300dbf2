package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/winnow/winnow/cmd/winnow/internal/replay"
	"github.com/winnow/winnow/cmd/winnow/internal/transcript"
	"github.com/winnow/winnow/internal/plaintext"
)

// source is a file that the arguments name, or one that is in a folder that they name.
type source struct {
	path     string
	inFolder bool
}

// input is a source that has been read.
type input struct {
	*transcript.File
	path string
	// index is the file's place among all the sources, of which there are so many in all.
	index, of int
	// alone reports whether the arguments name this file and nothing else.
	alone bool
}

// name returns the name of the file's i'th conversation.
func (in input) name(i int) string {
	if len(in.Conversations) == 1 {
		return nameOf(in.path)
	}
	return nameOf(in.path) + in.Conversations[i].Label
}

// eachFile reads the files one at a time, and calls visit with each. It returns notes
// for the user on what was skipped and how the logs were read.
//
// A file in a folder is skipped if it cannot be used, since agents keep their settings
// and much else beside their logs. A file that the arguments name is an error.
func (c *command) eachFile(visit func(input) error) (notes []string, err error) {
	sources, err := c.sources()
	if err != nil {
		return nil, err
	}
	origins, logs := map[string]transcript.Origin{}, map[string]int{}
	assumed := false
	for i, s := range sources {
		file, err := c.read(s)
		if err != nil && s.inFolder {
			notes = append(notes, "skipped "+inFile(s.path, err).Error())
			continue
		}
		if err != nil {
			return nil, inFile(s.path, err)
		}
		if err := visit(input{file, s.path, i, len(sources), len(sources) == 1 && !s.inFolder}); err != nil {
			return nil, err
		}
		assumed = assumed || slices.ContainsFunc(file.Conversations, func(conv transcript.Conversation) bool { return c.settings.Assumes(conv.Body) })
		kind := file.Origin.Kind
		sum := origins[kind]
		sum.Add(file.Origin)
		origins[kind], logs[kind] = sum, logs[kind]+1
	}
	if len(logs) == 0 {
		c.sayAll(notes)
		return nil, errors.New("none of the files holds a conversation that can be used")
	}
	for _, kind := range slices.Sorted(maps.Keys(logs)) {
		notes = append(notes, origins[kind].Notes(logs[kind])...)
	}
	// A replay names its window among its settings, and compact does not cut for one that is assumed.
	if assumed && (c.verb == "count" || c.emit) {
		notes = append(notes, fmt.Sprintf("a model's window is not known, and is taken for %s tokens; give --window", plaintext.Grouped(replay.AssumedWindow)))
	}
	return notes, nil
}

// sources returns the arguments, with each folder replaced by the files in it.
func (c *command) sources() (sources []source, err error) {
	for _, arg := range c.paths {
		if info, err := os.Stat(arg); arg == "-" || err != nil || !info.IsDir() {
			sources = append(sources, source{path: arg}) // Reading it reports any error.
			continue
		}
		paths, err := transcript.Find(arg)
		if err != nil {
			return nil, inFile(arg, err)
		}
		if len(paths) == 0 {
			return nil, fmt.Errorf("%s: the folder has no .json, .jsonl or .ndjson file", arg)
		}
		for _, path := range paths {
			sources = append(sources, source{path, true})
		}
	}
	return sources, nil
}

// read reads a file.
func (c *command) read(s source) (file *transcript.File, err error) {
	switch {
	case s.inFolder:
		file, err = transcript.OpenFound(s.path, c.format)
	case s.path == "-":
		file, err = transcript.Read(c.stdin, c.format)
	default:
		file, err = transcript.Open(s.path, c.format)
	}
	return file, err
}

// inFile puts a file's name before an error. If the error names the file already,
// that mention is removed.
func inFile(path string, err error) error {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return fmt.Errorf("%s: %w", nameOf(path), err)
}

func nameOf(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}
