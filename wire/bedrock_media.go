package wire

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// bedrockTypes gives the MIME type of each format that Bedrock does not call by its subtype.
var bedrockTypes = map[string]string{
	"txt": "text/plain", "md": "text/markdown", "csv": "text/csv", "html": "text/html",
	"doc": "application/msword", "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
	"xls": "application/vnd.ms-excel", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	"mov": "video/quicktime", "three_gp": "video/3gpp",
}

// readBedrockMedia reads a block whose content is in base64 or in S3. A document that is given
// as text is not media.
func readBedrockMedia(v rawjson.Value) (winnow.Media, bool) {
	for _, key := range []string{"image", "document", "video", "audio"} {
		name, source := v.Get(key).Get("format").Text(), v.Get(key).Get("source")
		if !source.Get("bytes", "s3Location").Present() {
			continue
		}
		kind := strings.Replace(key, "document", "application", 1)
		return winnow.Media{
			MIME: cmp.Or(bedrockTypes[name], kind+"/"+name),
			Data: source.Get("bytes").Text(),
			URL:  source.Get("s3Location").Get("uri").Text(),
		}, true
	}
	return winnow.Media{}, false
}

func bedrockMedia(m winnow.Media) *rawjson.Object {
	key, name, _ := strings.Cut(cmp.Or(m.MIME, "image/png"), "/")
	for known, mime := range bedrockTypes {
		if mime == m.MIME {
			name = known
		}
	}
	source := wrap("bytes", rawjson.Quote(m.Data))
	if m.Data == "" {
		source = wrap("s3Location", wrap("uri", rawjson.Quote(m.URL)))
	}
	o := rawjson.New().SetText("format", name).Set("source", source)
	if key != "image" && key != "video" && key != "audio" {
		// Each document of a request needs a name of its own.
		key = "document"
		o.SetText("name", fmt.Sprintf("document-%08x", crc32.ChecksumIEEE([]byte(source))))
	}
	return rawjson.New().Set(key, o.String())
}
