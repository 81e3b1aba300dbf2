package wire

import (
	"strconv"

	"github.com/winnow/winnow/internal/rawjson"
)

var anthropicCiting = &citing{
	sources: anthropicSources,
	list:    func(block rawjson.Value) rawjson.Value { return block.Get("citations") },
	read:    readAnthropicCitation,
	renumber: func(v rawjson.Value, index int) string {
		return v.Edit().Set(keyIn(v, "document_index", "search_result_index"), strconv.Itoa(index)).String()
	},
	rewrite: func(block rawjson.Value, citations []string) string {
		if len(citations) == 0 {
			return block.Edit().Delete("citations").String()
		}
		return block.Edit().Set("citations", rawjson.List(citations...)).String()
	},
}

// anthropicSources also finds the sources inside the results of tools, such as a fetched page.
func anthropicSources(block rawjson.Value) (sources []source) {
	switch block.Get("type").Text() {
	case "document":
		return []source{{documentSource, block.Get("title").Text(), block.Get("source").Raw()}}
	case "search_result":
		return []source{{searchSource, block.Get("source").Text(), block.Get(contentKey).Raw()}}
	case "web_search_result":
		return []source{{webSource, block.Get("url").Text(), block.Get("encrypted_content").Raw()}}
	}
	for inner := range block.Get(contentKey).Elements() {
		sources = append(sources, anthropicSources(inner)...)
	}
	return sources
}

func readAnthropicCitation(v rawjson.Value) (citation, bool) {
	if index := v.Get("document_index"); index.Present() {
		return citation{documentSource, v.Get("document_title").Text(), index.Count()}, true
	}
	if index := v.Get("search_result_index"); index.Present() {
		return citation{searchSource, v.Get("source").Text(), index.Count()}, true
	}
	return citation{kind: webSource, name: v.Get("url").Text()}, v.Get("encrypted_index").Present()
}
