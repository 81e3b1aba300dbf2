package transcript

import (
	"time"

	"github.com/winnow/winnow/internal/rawjson"
)

// claudeNode is a line of a Claude Code log. The lines form a tree, since the user can go
// back to any message and carry on from there.
type claudeNode struct {
	line rawjson.Value
	// parent is the index of an earlier node, or -1.
	parent int
	// time is the latest date of the line and those that lead to it.
	time time.Time
	main bool
}

// parentsFirst returns the lines in their order, except that one which was written before its parent
// follows that parent. Lines whose links form a loop come last.
func parentsFirst(log []record) (ordered []record) {
	unplaced, waiting, placed := map[string]bool{}, map[string][]int{}, make([]bool, len(log))
	for _, r := range log {
		unplaced[r.Get("uuid").Text()] = r.Get("uuid").Text() != ""
	}
	var place func(i int)
	place = func(i int) {
		id := log[i].Get("uuid").Text()
		children := waiting[id]
		ordered, placed[i], unplaced[id], waiting[id] = append(ordered, log[i]), true, false, nil
		for _, child := range children {
			if !placed[child] {
				place(child)
			}
		}
	}
	for i, r := range log {
		if parent := r.Get("parentUuid").Text(); unplaced[parent] {
			waiting[parent] = append(waiting[parent], i)
		} else {
			place(i)
		}
	}
	for i := range log {
		if !placed[i] {
			place(i)
		}
	}
	return ordered
}

// claudeConversations sorts lines, which follow their parents, into conversations. One begins with a root
// under a new session id. A root under a known id is a first message that was edited, and a new id on a line
// that has a parent is a conversation that was resumed.
func claudeConversations(log []record) [][]record {
	all, at := [][]record{nil}, 0
	byLine, bySession := map[string]int{}, map[string]int{}
	for _, r := range log {
		id, session := r.Get("uuid").Text(), r.Get("sessionId").Text()
		if known, ok := byLine[id]; ok {
			at = known
		} else if known, ok := byLine[r.Get("parentUuid", "logicalParentUuid").Text()]; ok {
			at = known
		} else if known, ok := bySession[session]; ok {
			at = known
		} else if isRoot(r.Value) && !isCompaction(r.Value) {
			all, at = append(all, nil), len(all)
		}
		if all[at] = append(all[at], r); id != "" {
			byLine[id], bySession[session] = at, at
		}
	}
	return all
}

func isCompaction(line rawjson.Value) bool {
	return line.Get("subtype").Is("compact_boundary") || line.Get("isCompactSummary").IsTrue()
}

// mainThread returns the lines that lead to the log's last message, in order, and
// counts the others in o. It follows the sub-agent's lines if sidechain is true.
func mainThread(log []record, sidechain bool, o *Origin) (thread []rawjson.Value) {
	nodes, last := linkNodes(log, sidechain, o)
	for at := last; at >= 0; at = nodes[at].parent {
		nodes[at].main = true
	}
	adoptSiblings(nodes)
	for _, n := range nodes {
		switch {
		case n.main:
			thread = append(thread, n.line)
		case isClaudeMessage(n.line):
			o.leftOut[abandonedMessage]++
		default:
			o.leftOut[bookkeeping]++
		}
	}
	return thread
}

// linkNodes returns the tree, and the index of its last message or -1. A line that was written late is
// not the last, if its date says so.
//
// Real logs have links that lead nowhere, links that jump back over a compaction
// by mistake, and lines that are written again after a compaction. A line whose
// link cannot be trusted follows the message before it in the file.
func linkNodes(log []record, sidechain bool, o *Origin) (nodes []claudeNode, lastMessage int) {
	index, lastCompaction := map[string]int{}, -1
	lastMessage = -1
	for _, r := range log {
		id, isMessage := r.Get("uuid").Text(), isClaudeMessage(r.Value)
		_, repeated := index[id]
		if isMessage && isSidechain(r.Value) != sidechain {
			o.leftOut[subAgentMessage]++
			continue
		}
		if repeated || id == "" && !isMessage {
			o.leftOut[bookkeeping]++
			continue
		}
		compaction := isCompaction(r.Value)
		parent, known := index[r.Get("parentUuid", "logicalParentUuid").Text()]
		if isRoot(r.Value) && !compaction {
			parent = -1
		} else if !known || parent < lastCompaction {
			parent = lastMessage
		}
		at := len(nodes)
		n := claudeNode{line: r.Value, parent: parent, time: timeOf(r.Get("timestamp"))}
		if parent >= 0 && nodes[parent].time.After(n.time) {
			n.time = nodes[parent].time
		}
		nodes = append(nodes, n)
		if id != "" {
			index[id] = at
		}
		if compaction {
			lastCompaction = at
		}
		if isMessage && (lastMessage < 0 || !r.Get("timestamp").Present() || !n.time.Before(nodes[lastMessage].time)) {
			lastMessage = at
		}
	}
	return nodes, lastMessage
}

// isRoot reports whether a line says that it has no parent. A line with no such
// member at all says nothing.
func isRoot(line rawjson.Value) bool {
	for key, value := range line.Members() {
		if key == "parentUuid" {
			return !value.Present()
		}
	}
	return false
}

// adoptSiblings adds to the main thread the rest of each reply on it, and the
// results of that reply's calls. Parallel calls branch the tree, so the path from
// the last message passes only some of them.
func adoptSiblings(nodes []claudeNode) {
	replies, answered := map[string]bool{}, map[string]bool{}
	for _, n := range nodes {
		if n.main {
			replies[replyID(n.line)] = true
			for block := range n.line.Get("message").Get("content").Elements() {
				answered[block.Get("tool_use_id").Text()] = true
			}
		}
	}
	awaited := map[string]bool{}
	for i := range nodes {
		n := &nodes[i]
		if id := replyID(n.line); id != "" && replies[id] {
			n.main = true
		}
		for block := range n.line.Get("message").Get("content").Elements() {
			if call := block.Get("id").Text(); n.main && block.Get("type").Is("tool_use") {
				awaited[call] = !answered[call]
			}
			if call := block.Get("tool_use_id").Text(); awaited[call] {
				n.main, awaited[call] = true, false
			}
		}
	}
}
