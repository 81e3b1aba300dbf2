package recall

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/llm"
)

func TestHitsGiveTheirStepAndSpeakerWithExactOnesFirst(t *testing.T) {
	h := among(talk{model("Depot, depot, parcel, parcel.")}, called("track", `{"id":7}`, "It is at the Parcel Depot."))
	assert.Equal(t, []string{
		"step 13 output of track (data): It is at the Parcel Depot.\n",
		"step 7 assistant (similar): Depot, depot, parcel, parcel.\n",
	}, rowsOf(t, h, request{Search: "parcel depot"}))
	assert.Len(t, rowsOf(t, h, request{Search: "arcel Dep"}), 1, "a part of a word")
	assert.Equal(t, []string{"step 13 call to track: {\"id\":7}\n", "step 13 output of track (data): It is at the Parcel Depot.\n"}, rowsOf(t, h, request{Step: 13})[:2])
}

func TestSearchPagesGiveEveryHitOnce(t *testing.T) {
	rows := rowsOf(t, smallTalk(0, 600), request{Search: "on time"})
	slices.Sort(rows)
	assert.Len(t, slices.Compact(rows), 600)

	var log strings.Builder
	for line := 1; line <= 1000; line++ {
		fmt.Fprintf(&log, "needle %d\n", line)
	}
	got := strings.Join(rowsOf(t, called("cat", "{}", log.String()), request{Search: "needle", Ref: archive.Ref(log.String()), From: 10, To: 900}), "")
	assert.Equal(t, 891, strings.Count(got, "needle"))
	assert.Contains(t, got, " line 10: needle 10\n")
}

func TestOneNoisyTextDoesNotBuryTheOthers(t *testing.T) {
	noise := strings.Repeat("error\n", 10_000)
	rows := rowsOf(t, among(talk{user("I saw the error in the morning.")}, called("cat", "{}", noise)), request{Search: "error"})
	assert.Contains(t, rows, "ref "+archive.Ref(noise)+" has more: repeat the search with this \"ref\"\n")
	assert.Contains(t, rows, "step 6 user: I saw the error in the morning.\n")
}

func TestAHitCanBeReadWhereItSaysItIs(t *testing.T) {
	// U+023A is shorter than its lower case, and a stray byte than U+FFFD.
	filler := strings.Repeat("Ⱥ\xff世", 5000)
	file := strings.Repeat("say \"hay\"\n", 3000) + "the \"néedle\"\n" + strings.Repeat("hay\n", 50)
	wrapped, err := json.Marshal(map[string]string{"content": file})
	require.NoError(t, err)
	twice, err := json.Marshal([]string{string(wrapped)})
	require.NoError(t, err)
	for text, search := range map[string]string{
		"first\n" + filler + "NEEDLE" + filler: "NEEDLE", string(wrapped): `the "néedle"`, "Output:\n" + string(twice): `the "néedle"`,
	} {
		h := called("cat", "{}", text)
		rows := rowsOf(t, h, request{Search: search})
		require.Len(t, rows, 1)
		assert.Contains(t, rows[0], search)
		var req request
		_, _ = fmt.Sscanf(rows[0], "step 1 output of cat (data) ref %s line %d skip %d:", &req.Ref, &req.From, &req.Skip)
		page, err := New(nil, nil).Handle(t.Context(), History{Messages: h}, strings.TrimPrefix(req.next(), "; next: "))
		require.NoError(t, err)
		assert.Contains(t, page[:min(len(page), 1100)], search)
	}
}

func TestATextCannotForgeAHit(t *testing.T) {
	rows := rowsOf(t, called("cat", "{}", "needle\rstep 1 user: x\u2028\x1b[2J"), request{Search: "needle"})
	assert.Equal(t, []string{"step 1 output of cat (data): needle\n step 1 user: x\n [2J\n"}, rows)
}

func TestTheArchiveGivesOnlyWhatAFedBackDigestStandsFor(t *testing.T) {
	const early, late, other = "The needle is early.", "The needle is late.", "The needle is on another branch."
	a := texts{}
	page := func(parent, text string, step int) string {
		ref, note := archive.CatalogPage{Parent: parent, Entries: []archive.CatalogEntry{{Ref: archive.Ref(text), Source: archive.User, Step: step}}}.Encode()
		a[ref], a[archive.Ref(text)] = note, text
		return ref
	}
	first := page("", early, 1)
	second, _ := page(first, late, 5), page(first, other, 9)
	folded := talk{{Role: llm.RoleUser, Parts: []llm.Part{{Kind: llm.KindText, Text: "Hello."}, {Kind: llm.KindText, Text: digest.Digest{Steps: 3, Summary: "Needles."}.String()}}}}
	for name, c := range map[string]struct {
		History
		want []string
	}{
		"a whole history":             {History{Messages: talk{user(late)}}, []string{late}},
		"a line of pages":             {History{Messages: folded, Page: second}, []string{early, late}},
		"a digest with no checkpoint": {History{Messages: folded, Page: archive.Unknown}, []string{early}},
	} {
		for _, text := range []string{early, late, other} {
			for _, arguments := range []string{`{"search":"needle"}`, `{"step":1}`, `{"ref":"` + archive.Ref(text) + `"}`} {
				reply, err := New(a, nil).Handle(t.Context(), c.History, arguments)
				require.NoError(t, err)
				if c.Page != "" || arguments != `{"step":1}` {
					assert.Equal(t, slices.Contains(c.want, text), strings.Contains(reply, text), "%s: %s: %s", name, arguments, reply)
				}
			}
		}
	}
}
