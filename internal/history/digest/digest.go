// Package digest reads and writes the text that stands in for removed steps.
//
// That text is the digest's only state. It is parsed, updated and rendered again at each
// compaction, so a history that holds a digest needs nothing else to carry on.
package digest

// Digest is a handover from the steps that were removed.
type Digest struct {
	// Steps counts the steps that have been removed so far.
	Steps int
	// Carried counts the system messages that were moved from those steps to the end of the opening.
	Carried int
	// Ahead counts the steps after the digest that the summary already covers.
	Ahead int
	// Recall names the tool that reads references, if the harness offers it.
	Recall string
	// MovedOn says that the user has written again since the opening.
	MovedOn bool
	// BareLoop says that the output of commands comes back as user messages with nothing to mark it.
	// The few steps that stay after a compaction may be too few to show that again.
	BareLoop bool

	Notes   []string
	Summary string
	// Story tells what was said and done, oldest first.
	Story []Entry
	// Sources are the files and commands, most recently used first.
	Sources []Source
	// Latest describes the newest step, if even that had to go.
	Latest string
}

// Kind says who or what an [Entry] comes from. It is also the label that the entry is shown with.
type Kind string

// The kinds of entry.
const (
	User Kind = "User"
	// Harness is a text that the harness sent under the user's name.
	Harness   Kind = "Harness"
	Assistant Kind = "Assistant"
	// Read is a call that only read files, Edit is one that changed some, and Call is any other.
	Read Kind = "Read"
	Edit Kind = "Edit"
	Call Kind = "Call"
	// Step is a whole step on one line, as version 1 of the format told it.
	Step Kind = "Step"
)

// Entry is one thing that was said or done.
type Entry struct {
	Kind Kind
	// Name is the speaker's own name, if they have one.
	Name string
	// Text is what was said. For a call it is the tool and its arguments.
	Text string
	// Output is what a call returned. Failed says that the harness flagged it as an error.
	Output string
	Failed bool

	// Pinned words are never shortened. First marks the user's first input, which is pinned too.
	Pinned, First bool
	// Latest marks the user's newest message, which is shortened only if nothing else will do.
	Latest bool
	// Whole marks a long text that is still in force: the live request, a skill that was loaded for it, or
	// the project's rules. It is not shortened while there is room.
	Whole bool
	// Short says that some of the quoted words are gone.
	Short bool
	// Ref finds the whole of the words or of the output, and ArgumentsRef the whole of a call's arguments.
	Ref, ArgumentsRef string
	// Times is how often the same thing happened, if that was more than once.
	Times int
	// Gap says that entries before this one have been left out.
	Gap bool
	// Summarized says that a summarizer has seen the entry. Those that it has seen come first.
	Summarized bool
}

// Quoted reports whether the entry is from a user's message, and so is held word for word.
func (e *Entry) Quoted() bool { return e.Kind == User || e.Kind == Harness }

// IsCall reports whether the entry is a tool call.
func (e *Entry) IsCall() bool { return e.Kind == Read || e.Kind == Edit || e.Kind == Call }

// Source is a file or a command, and what is remembered from it.
type Source struct {
	// Title is the path or the command, on one line. Version 1 of the format also had a source
	// without a title, for names that belonged to no other.
	Title string
	File  bool
	// Step is the last step that used the source.
	Step int
	// Ranges lists the lines that were read, such as "1-80" or "all".
	Ranges []string
	Edited bool
	// Mark is "ref …" if the content that was last seen can be read back. Older digests may have "hash …".
	Mark string
	// Used are names that the agent wrote, and Seen are names that it only read.
	Used, Seen []string
	// Wrote and Saw are excerpts, each of which is a run of whole lines.
	Wrote, Saw []string
}

// Is reports whether text is framed as a digest.
func Is(text string) bool { return DigestFrame.Holds(text) }

func (d *Digest) empty() bool {
	return d.Carried <= 0 && !d.BareLoop && len(d.Notes)+len(d.Summary)+len(d.Story)+len(d.Sources)+len(d.Latest) == 0
}
