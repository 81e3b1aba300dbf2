package plaintext

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Each secret stands between ‹ and ›. All are made up.
const labelledCases = `DB_PASSWORD=‹Xq7fakePassw0rd›
export PGPASSWORD=‹swordfish› && psql
POSTGRES_PASSWORD=‹mysecretpassword›
DB_PASSWORD=‹summer.rain›
DB_PASS='‹two words›'
SMTP_PASSWORD=‹p@$$(w0rd)&x›
AZURE_OPENAI_API_KEY=‹0123abcd0123abcd0123abcd›
STRIPE_KEY=‹9f8e7d6c5b4a39281706›
DB_PASSWORD_PROD=‹Xq7fakePassw0rd›
SECRET_KEY_BASE=‹abcdef›
NPM_TOKEN=‹opensesame›
{"client_secret": "‹fake8QxZ›", "client_id": "a1b2c3d4e5f6a7b8"}
{"SecretAccessKey":"‹wJal/K7MD+x›","SessionToken":"‹Fwo//abc==›"}
{"password": "‹a\"b›", "user": "ann"}
{"token": "‹a1b2c3d4e5f6a7›"}
{"auth": "‹dXNlcjpwYXNzMTIz›"}
{'password': '‹hunter›'}
{"name":"DB_PASSWORD","value":"‹swordfish›"}
- name: DB_PASSWORD⏎  value: ‹swordfish›
  password: ‹swordfish›⏎  user: ann
  password: ‹swordfish› # the default
  password: ‹12345678›
  password: ‹correct horse battery staple›
  POSTGRES_PASSWORD: ‹my_secret›
  api-key: |⏎    ‹abc123def›
client-key-data: ‹LS0tLS1CRUdJTiBSU0E=›
spring.datasource.password=‹swordfish›
password = ‹swordfish›
//registry.example/:_authToken=‹0a1b-2c3d›
<password>‹sword fish›</password>
<add key="ApiKey" value="‹abcdef›"/>
const apiKey: string = "‹abcdef›";
password := "‹hunter2›"
'password' => '‹hunter2›',
os.environ["API_KEY"] = "‹abcdef›"
os.Setenv("DB_PASSWORD", "‹hunter22›")
connect(user="ann", password="‹swordfish›")
deploy --password ‹swordfish› --user ann
deploy --token=‹abcdef› --api-key '‹x y›'
ENV DB_PASSWORD ‹hunter22›
mysql -u root -p‹swordfish› shop
sshpass -p '‹swordfish›' ssh -p 22 host
docker login -u ann -p ‹swordfish› host
redis-cli -h db -a ‹swordfish› ping
curl -s -u ann:‹swordfish› https://host
CREATE USER ann WITH PASSWORD '‹swordfish›';
CREATE USER ann IDENTIFIED BY '‹swordfish›';
machine host login ann password ‹swordfish›
Server=db;User Id=sa;Password=‹swordfish›;Encrypt=true
Driver=x;Uid=sa;Pwd=‹swordfish›;
AccountName=shop;AccountKey=‹Zm9v+YmFy==›;EndpointSuffix=x
host=db password=‹swordfish› dbname=shop
postgres://ann:‹p@ss/w0rd›@db:5432/shop
redis://:‹12345›@db
ann:‹swordfish›@tcp(db:3306)/shop
https://host/x?user=ann&api_key=‹abcdef›&page=2
https://host/x?sv=2024&sig=‹a1B2c3D4e5F6%3D›
Authorization: Basic ‹YTpi›
"Authorization": "Basic ‹ZmFrZTpmYWtl›"
curl -H 'Authorization: Token ‹abcdef›' -H "X-Api-Key: ‹abcdef›" host
Proxy-Authorization: Digest ‹username="ann", response="6629fae4"›
Cookie: sid=‹a1b2c3›; csrf=‹d4e5›
Set-Cookie: sid=‹a1b2c3›; Path=/app; Max-Age=3600; HttpOnly
**Password:** ‹Tr0ub4dor&3›
My password is ‹hunter22› for now.`

const harmlessCases = `password = request.form["password"]
self.password = password
password: string;
password: Optional[str] = None
def login(user: str, password: str, token: Token) -> None:
connect(password=password, api_key=settings.api_key, secret=cfg.s3.secret)
connect(password=pw)
const token = await getToken(user1);
secret := sha256.Sum256(data)
src/auth_test.go:120:x1 := AuthServer::new2 + Auth{Password: e.Token}
key.password = args[++i]
export OPENAI_API_KEY=sk-...
def f(password=None):
secret = os.urandom(32)
apiKey: process.env.OPENAI_API_KEY,
API_KEY=os.getenv("API_KEY")
password: hashedPassword
Password string ` + "`json:\"password\"`" + `
if password == "" {
input("Password: ") + suffix("x")
DB_PASSWORD=${DB_PASSWORD} API_KEY=$API_KEY
password: {{ .Values.password }}
API_KEY=your_api_key_here
DB_PASSWORD=⏎DB_HOST=db1.example
DB_PASSWORD_FILE=/run/secrets/db1
{"password": {"type": "string"}, "required": ["password", "email"]}
{"password": "Password is required", "secret": null}
headers = {"Authorization": f"Bearer {token}"}
Authorization: Bearer $TOKEN
password: must be at least 8 characters
Use --password to set the password for user1.
The password is wrong, and the token has expired.
max_tokens=4096 "input_tokens": 123456789012 tokenizer: o200k_base_v2
eos_token="</s>" token: IDENTIFIER
"next_page_token": "a1b2c3d4e5f6a7b8", "key": "a1b2c3d4e5f6a7b8"
CACHE_KEY=3f786850e387550fdab8 secret_id=3f786850e387550fdab8
"password_hash": "3f786850e387550fdab8", "author": "ann1234567890"
PWD=/srv/app2/current OLDPWD=/srv/app1/current
--- PASS: TestLogin2Factor (0.00s)
auth/token.go:120:func parse2(x)
internal/secret:12: undefined
mysql -u root -p shop; mkdir -p a1/b2; docker run -p 80:80 mongo
http://localhost:8080/a@b and ssh://git@host/x`

func quoted(t *testing.T, text string) string {
	raw, err := json.Marshal(text)
	require.NoError(t, err)
	return string(raw)
}

func TestLabelledSecretsAreHiddenAtAnyDepthOfQuoting(t *testing.T) {
	for line := range strings.SplitSeq(labelledCases+"\n"+harmlessCases, "\n") {
		line = strings.ReplaceAll(line, "⏎", "\n")
		text, want := strings.NewReplacer("‹", "", "›", "").Replace(line), regexp.MustCompile(`‹.*?›`).ReplaceAllString(line, "[redacted]")
		text, want = "first\n"+text+"\nlast", "first\n"+want+"\nlast"
		for range 3 {
			if !assert.Equal(t, want, Secrets{}.Hide(text)) || !assert.Equal(t, want, Secrets{}.Hide(want)) {
				break
			}
			text, want = quoted(t, text), quoted(t, want)
		}
	}
}

func TestTheAgentsOwnModelKeepsLabelledSecrets(t *testing.T) {
	assert.Equal(t, "DB_PASSWORD=hunter22", Redact("DB_PASSWORD=hunter22"))
}

func TestALearnedSecretIsHiddenWithoutItsLabelAndInPieces(t *testing.T) {
	var s Secrets
	s.Learn("DB_PASSWORD=Xq7fakePassw0rd", "PGPASSWORD=postgres", "API_KEY=my-database-key", "ghp_"+strings.Repeat("aB3", 12))
	assert.Equal(t, "try [redacted], [redacted][…][redacted] or [redacted]… and [redacted]", s.Hide("try Xq7fakePassw0rd, Xq7fake[…]Passw0rd or ghp_aB3aB… and my-database-key"))
	const harmless = "the postgres database of fakePasta"
	assert.Equal(t, harmless, s.Hide(harmless))

	report := struct {
		Names []string
		Next  *struct{ Text string }
	}{[]string{"Xq7fakePassw0rd", "ls"}, &struct{ Text string }{"secret: abc123"}}
	s.HideFields(&report)
	assert.Equal(t, []string{"[redacted]", "ls", "secret: [redacted]"}, append(report.Names, report.Next.Text))
}

func TestHideTakesAnyText(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Split(`password|Cookie|Authorization|--token|A_KEY|Basic |=|: |"|'|\|\n|\u00|22|;|,|)|<|>| |a1b2c3|x|é|://|@|`+"\n", "|"))
	rapid.Check(t, func(t *rapid.T) {
		for _, words := range rapid.SliceOfN(rapid.SliceOfN(pieces, 0, 10), 30, 30).Draw(t, "texts") {
			var s Secrets
			text := strings.Join(words, "")
			s.Learn(text)
			if hidden := s.Hide(text); hidden != text {
				assert.Contains(t, hidden, "[redacted]")
			}
		}
	})
}
