package wire

import (
	"strconv"
	"strings"

	"github.com/winnow/winnow/internal/rawjson"
)

// citedKey is the key of a block that holds a reply's text together with its citations.
const citedKey = "citationsContent"

var bedrockCiting = &citing{
	sources:  bedrockSources,
	list:     func(block rawjson.Value) rawjson.Value { return block.Get(citedKey).Get("citations") },
	read:     readBedrockCitation,
	renumber: renumberBedrockCitation,
	rewrite: func(block rawjson.Value, citations []string) string {
		if len(citations) == 0 {
			return wrap("text", rawjson.Quote(citedText(block)))
		}
		return wrap(citedKey, block.Get(citedKey).Edit().Set("citations", rawjson.List(citations...)).String())
	},
}

func citedText(block rawjson.Value) string {
	var text strings.Builder
	for v := range block.Get(citedKey).Get(contentKey).Elements() {
		text.WriteString(v.Get("text").Text())
	}
	return text.String()
}

func bedrockSources(block rawjson.Value) (sources []source) {
	if v := block.Get("document"); v.Present() {
		return []source{{documentSource, v.Get("name").Text(), v.Get("source").Raw()}}
	}
	if v := block.Get("searchResult"); v.Present() {
		return []source{{searchSource, v.Get("source").Text(), v.Get(contentKey).Raw()}}
	}
	for inner := range block.Get("toolResult").Get(contentKey).Elements() {
		sources = append(sources, bedrockSources(inner)...)
	}
	return sources
}

// readBedrockCitation leaves a citation of the web alone, because it holds all that it needs.
func readBedrockCitation(v rawjson.Value) (citation, bool) {
	location := v.Get("location")
	place := location.Get(dataKey(location))
	if index := place.Get("documentIndex"); index.Present() {
		return citation{documentSource, v.Get("title").Text(), index.Count()}, true
	}
	index := place.Get("searchResultIndex")
	return citation{searchSource, v.Get("source").Text(), index.Count()}, index.Present()
}

func renumberBedrockCitation(v rawjson.Value, index int) string {
	location := v.Get("location")
	key := dataKey(location)
	place := location.Get(key)
	renumbered := place.Edit().Set(keyIn(place, "documentIndex", "searchResultIndex"), strconv.Itoa(index))
	return v.Edit().Set("location", wrap(key, renumbered.String())).String()
}
