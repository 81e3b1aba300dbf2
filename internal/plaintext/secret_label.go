package plaintext

import (
	"regexp"
	"slices"
	"strings"
)

// These patterns judge a name, which is given as lower-case words with an underscore between them.
var (
	// A sure label names a credential, whatever its value looks like.
	sureLabel = regexp.MustCompile(`(?:passw(?:or)?d|pass_?(?:phrase|code)|secret|._(?:pass|pwd?)|authorization|cookie|` +
		`(?:api|access|secret|private|account|auth|master|encryption|signing|license|subscription)_?key|` +
		`(?:api|access|auth|refresh|bearer|session|security|bot|private)_?token)(?:_?\d+|_value|_string|_base)?$`)
	// A likely label names one only if the value looks made up.
	likelyLabel = regexp.MustCompile(`passw(?:or)?d|secret|(?:^|_)(?:pass|pwd?|api_?key|key_data|auth|credentials?|creds)(?:_|$)|token(?:_|$)`)
	// What these name is about a credential, or is an id that only sounds like one.
	otherLabel = regexp.MustCompile(`_(?:ids?|name|file|path|dir|ur[il]|arn|ref|type|hash|sha\d*|version|at|address|user|method|env|go|rs|py|[jt]sx?|rb|java|json|ya?ml|md|txt)$|` +
		`(?:page|next|continuation|sync|cursor)_?token|(?:public|publishable|idempotency|cache|primary|foreign|partition|sort|object|s3|project|issue|storage)_key|` +
		`(?:first|second|render|by|multi|single|last|next)_pass$`)
	wordStart = regexp.MustCompile(`([a-z\d])([A-Z])|[.-]+`)
)

// labelStems holds a piece of every label. Few names have one, which spares the others the patterns.
var labelStems = []string{"pass", "pw", "secret", "key", "token", "auth", "cred", "cookie", "sig"}

// separator matches what stands between a label and its value. Its first group is set for an assignment,
// in any syntax, and not for a mere neighbour in a sentence, a table or a list of arguments.
var separator = regexp.MustCompile(`^(?:(` +
	`["']?,?\s+"?[vV]alue"?\s*[:=] *|",?"[vV]alue":|` + // a name and a value, as in Kubernetes
	`: +[|>][+-]?\r?\n\s+|>|` + // YAML's block, and XML
	`(?::? [\w&]+ =|["'\x60\]*]* *(?::=|=>|={1,3}|:|：)(?:\*\* )?)[ \t]*` +
	`)|["'], *|[ \t|]+(?:is:? +)?)`)

// These patterns judge a value.
var (
	placeholder = regexp.MustCompile(`^(?:\$[{(]|\$[A-Za-z_]+\b|\$[A-Z][A-Z\d]*_|\$\d$|[{<]|[#%]\{|%[(sv]|%\w+%|\[redacted|\[REDACTED|\[…|!Ref|[~.]{1,2}/|/(?:home|Users|etc|run|var|tmp|usr|opt)/|https?://)|` +
		`^(?:[\W_xX]*|[A-Z_]+_(?:KEY|TOKEN|PASSWORD|SECRET|HERE)|.{0,12}\.\.\.|(?i:your[ _-].*|null|nil|none|true|false|yes|no|undefined|str|string|text|bytes|bool|boolean|int|number|any|required|optional|await|new))$`)
	sentence   = regexp.MustCompile(`(?i)(?:^| )(?:the|an?|of|to|is|not|for|must|your|enter|invalid|required|password|secret|token|key)\b.* | (?:password|secret|token|key|required)\W*$`)
	expression = regexp.MustCompile(`^[&*!(]*[A-Za-z_][\w.:?>-]*(?:[(\[<](?:$|[A-Za-z_.,;*&()\[\]<>]+$|[\d+-]{1,3}i?[,:)\]]|\w+[=.,([])|\{$)|^[&*]?[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)*(?:\??\.|->|::)[A-Za-z_]+(?:$|[,;)}!|])|^[\[(]+(?:\]|$|\.\.\.|[a-z]+(?:$|[.,]))`)
	mixedCase  = regexp.MustCompile(`[a-z][A-Z]{2,}[a-z].*[a-z][A-Z]{2,}[a-z]`)
	identifier = regexp.MustCompile(`^[&*]?[A-Za-z_]+(?:$|[,;)\]}])`)
	phrase     = regexp.MustCompile(`^[a-z]+(?: [a-z]+){2,}$`)
	scheme     = regexp.MustCompile(`^(?i:basic|bearer|token|bot|api-?key|key|negotiate|ntlm|ssws|(digest|oauth|aws4-\S+)) +`)
	cookie     = regexp.MustCompile(`(?:^|; *)([\w.%-]+)="?([^;\s"]+)`)
)

// judgedBytes is how much of a value is read before it is judged. It keeps a long line of labels from
// taking time in proportion to its square.
const judgedBytes = 160

// labelled finds the credentials that follow a name such as DB_PASSWORD.
func (u unescaped) labelled() (found []secretAt) {
	const longestName = 80
	for i, text := 0, u.text; i < len(text); {
		start := i
		for i < len(text) && (isWordByte(text[i]) || text[i] == '-' || text[i] == '.') {
			i++
		}
		if i == start {
			i++
			continue
		}
		lower := strings.ToLower(text[max(start, i-longestName):i])
		if slices.ContainsFunc(labelStems, func(stem string) bool { return strings.Contains(lower, stem) }) {
			if secrets := u.after(max(start, i-longestName), i); secrets != nil {
				found, i = append(found, secrets...), secrets[len(secrets)-1].to
			}
		}
	}
	return found
}

// after returns the credentials that the name at text[start:end] labels, if any.
func (u unescaped) after(start, end int) []secretAt {
	text, name := u.text, u.text[start:end]
	sep := separator.FindStringSubmatch(Head(text[end:], judgedBytes))
	if sep == nil || strings.HasSuffix(name, ".") || strings.HasPrefix(text[end:], "::") {
		return nil
	}
	before := text[max(start-1, 0):start]
	label, tight := wordsOf(name), sep[0] == "="
	flag, query, listed := name[0] == '-', tight && (before == "?" || before == "&"), tight && before == ";"
	variable := name == strings.ToUpper(name) && strings.Contains(label, "_")
	sure := sureLabel.MatchString(label) || listed && label == "pwd" || (variable || flag) && strings.HasSuffix(label, "token")
	likely := likelyLabel.MatchString(label) && name != "PWD" && name != "PASS" || (variable || query) && strings.HasSuffix(label, "key") ||
		query && (label == "sig" || strings.HasSuffix(label, "signature"))
	if !sure && !likely || otherLabel.MatchString(label) || sep[0] == ">" && before != "<" {
		return nil
	}

	// The value ends at its closing quote or, if it has none, at one of the stops.
	from, quote, stops := end+len(sep[0]), -1, " \t\r\n\"'`"
	if strings.HasPrefix(text[from:], `b"`) || strings.HasPrefix(text[from:], "b'") {
		from++
	}
	if from < len(text) && strings.IndexByte("\"'`", text[from]) >= 0 {
		quote, from = from, from+1
	}
	isCookie, assigned := strings.HasSuffix(label, "cookie"), sep[1] != ""
	kind := scheme.FindStringSubmatch(Head(text[from:], judgedBytes))
	switch {
	case isCookie:
		stops = "\r\n\"'`"
	case kind != nil && strings.Contains(label, "auth"):
		if from, assigned = from+len(kind[0]), true; kind[1] != "" {
			stops = "\r\n'"
		}
	case query:
		stops += "&#"
	case listed:
		stops += ";"
	case sep[0] == ">":
		stops = "<\r\n"
	}
	to := u.valueEnd(from, min(from+judgedBytes, len(text)), quote, stops)
	value, rest := strings.TrimRight(text[from:to], ",;:)]}"), Head(text[to:], judgedBytes)
	rest, _, _ = strings.Cut(rest, "\n")
	madeUp := !strings.Contains(value, " ") && (strings.ContainsAny(value, "0123456789") && strings.ToLower(value) != strings.ToUpper(value) || mixedCase.MatchString(value))
	named := slices.ContainsFunc(strings.Split(wordsOf(value), "_"), func(word string) bool { return slices.Contains(variableWords, word) })
	// Words with dots between them are code, unless they stand alone as a setting's value does.
	alone := from+len(value) == to && (strings.TrimSpace(rest) == "" || strings.HasPrefix(rest, " #") || strings.ContainsAny(rest[:1], `"'`))
	code := expression.MatchString(text[from:to]) && (named || !alone || strings.Contains(sep[0], " =") || strings.ContainsAny(value, "([<{"))

	var secret bool
	switch {
	case placeholder.MatchString(value):
	case isCookie && strings.Contains(value, "="):
		return cookiesIn(text, from, u.valueEnd(to, len(text), quote, stops))
	case !sure || isCookie:
		secret = madeUp && len(value) >= 12 && (quote >= 0 || !code)
	case quote >= 0 && (assigned || flag || name == "PASSWORD" && sep[0] == " "):
		// A string that only repeats its label is the name of a field. One that starts with a space is
		// what lies between two strings.
		secret = !sentence.MatchString(value) && wordsOf(value) != label && !strings.ContainsAny(value[:1], " ,)")
	case tight && (variable || flag || query || listed) || sep[0] == ">":
		secret = !code
	case code:
	case !assigned:
		secret = madeUp && len(value) >= 7 || flag && value[0] != '-' && len(value) >= 7 && !sentence.MatchString(value+rest)
	case !identifier.MatchString(value):
		secret = madeUp || len(value) >= 4
	case phrase.MatchString(value+rest) && !sentence.MatchString(value+rest) && sep[0] == ": ":
		return []secretAt{{from, to + len(rest)}}
	default:
		// A bare word is a setting's value if it ends its line, unless it reads as a variable in code.
		secret = len(value) >= 4 && (alone || tight && from+len(value) == to) && (!named || variable && sep[0] == ": ")
	}
	if !secret {
		return nil
	}
	if to = u.valueEnd(to, len(text), quote, stops); quote < 0 {
		to = from + len(strings.TrimRight(text[from:to], ",;"))
	}
	return []secretAt{{from, to}}
}

// variableWords are words by which the name of a variable or a type is told from a password.
var variableWords = strings.Fields("password passwd pass pwd secret token key auth authorization credentials value input data env config self this str string hash hashed")

// wordsOf returns a name as lower-case words with an underscore between them.
func wordsOf(name string) string {
	return strings.Trim(strings.ToLower(wordStart.ReplaceAllString(name, "${1}_$2")), "_")
}

// valueEnd returns where a value ends, at or after from and at most at limit. Quote is the index of its
// opening quote, or -1. A quote that is escaped more deeply than that one is a part of the value.
func (u unescaped) valueEnd(from, limit, quote int, stops string) int {
	width := func(i int) int { return u.offset(i+1) - u.offset(i) }
	for i := from; i < limit; i++ {
		c := u.text[i]
		if quote < 0 && strings.IndexByte(stops, c) >= 0 || quote >= 0 && (c == '\n' || c == u.text[quote] && width(i) <= width(quote)) {
			return i
		}
	}
	return limit
}

// cookiesIn finds the values in a Cookie or Set-Cookie header at text[from:to].
func cookiesIn(text string, from, to int) (found []secretAt) {
	for _, at := range cookie.FindAllStringSubmatchIndex(text[from:to], -1) {
		name, value := strings.ToLower(text[from+at[2]:from+at[3]]), text[from+at[4]:from+at[5]]
		if !slices.Contains([]string{"path", "domain", "expires", "max-age", "samesite"}, name) && !placeholder.MatchString(value) {
			found = append(found, secretAt{from + at[4], from + at[5]})
		}
	}
	return found
}

// places are where a credential is known by its position. In each pattern, the group is the secret. A
// pattern is tried only on a line that holds its sign.
var places = []struct {
	sign    string
	pattern *regexp.Regexp
}{
	{"@", regexp.MustCompile(`://[^\s:/]*:((?:[^\s/"'\d]|\d+[^\s/"'\d?#,])[^\s"',]*|\d+)@[\w\[]`)}, // a password with @ or / in it
	{"@", regexp.MustCompile(`://([\w-]{20,})@`)},                                                  // a token as a URL's user
	{"@tcp(", regexp.MustCompile(`\w:([^\s"']+)@tcp\(`)},
	{"curl ", regexp.MustCompile(`curl .*?(?:-u|--user)[ =]?["']?[^\s:"']*:([^\s"']+)`)},
	{" -p", regexp.MustCompile(`(?:(?:mysql|mariadb)\w* (?:[^|;&]* )?-p|(?:sshpass|mongo\w*|(?:docker|podman|az) login) (?:[^|;&]*? )??-p ?)["']?([^\s"']+)`)},
	{"redis-cli", regexp.MustCompile(`redis-cli [^|;&]*?-a ["']?([^\s"']+)`)},
	{" BY '", regexp.MustCompile(`IDENTIFIED (?:WITH \w+ )?BY '([^']+)`)},
	{"login ", regexp.MustCompile(`machine \S+ login \S+ password (\S+)`)},
}

func placedSecrets(text string) (found []secretAt) {
	start := 0
	for line := range strings.Lines(text) {
		for _, place := range places {
			if !strings.Contains(line, place.sign) {
				continue
			}
			for _, at := range place.pattern.FindAllStringSubmatchIndex(line, -1) {
				if !placeholder.MatchString(line[at[2]:at[3]]) {
					found = append(found, secretAt{start + at[2], start + at[3]})
				}
			}
		}
		start += len(line)
	}
	return found
}
