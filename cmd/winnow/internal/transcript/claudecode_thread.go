package transcript

import (
	"github.com/winnow/winnow/internal/rawjson"
)

// claudeNode is a line of a Claude Code log. The lines form a tree, since the user can go
// back to any message and carry on from there.
type claudeNode struct {
	line rawjson.Value
	// parent is the index of an earlier node, or -1.
	parent int
	main   bool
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

// linkNodes returns the tree, and the index of its last message or -1.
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
		compaction := r.Get("subtype").Is("compact_boundary") || r.Get("isCompactSummary").IsTrue()
		parent, known := index[r.Get("parentUuid", "logicalParentUuid").Text()]
		if isRoot(r.Value) && !compaction {
			parent = -1
		} else if !known || parent < lastCompaction {
			parent = lastMessage
		}
		at := len(nodes)
		nodes = append(nodes, claudeNode{line: r.Value, parent: parent})
		if id != "" {
			index[id] = at
		}
		if compaction {
			lastCompaction = at
		}
		if isMessage {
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
