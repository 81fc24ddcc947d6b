package iceberg_test

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/testing/catalogtest"
)

type (
	reply    = catalogtest.Reply
	settings = map[string]string
)

const secret = catalogtest.Secret

// registered is the table "orders" as Apache's servlet has it, behind a gate.
type registered struct {
	*view
	// files is the table by its folder.
	files   view
	catalog *catalogtest.Catalog
	gate    *catalogtest.Gate
}

func register(t *testing.T) *registered {
	r := &registered{catalog: catalogtest.New(t), view: fixture(t, "orders")}
	r.files, r.gate = *r.view, r.catalog.Gate()
	r.files.relocate(r.files.source)
	r.add(r.files.current(), "orders")
	r.source, r.opts.Catalog = r.catalog.Namespace+".orders", r.gate.URL
	return r
}

func (r *registered) add(location string, name ...string) {
	r.catalog.Register(location, must(os.ReadFile(r.files.current())), name...)
}

func (r *registered) snapshotOf(ref string) int64 {
	return must(r.files.metadata()["refs"].(record)[ref].(record)["snapshot-id"].(json.Number).Int64())
}

// traffic returns the last part of the path, and the status, of each request since the last call.
func (r *registered) traffic() string {
	return strings.Join(lists.Map(r.gate.Take(), func(req catalogtest.Request) string { return fmt.Sprint(filepath.Base(req.Path), " ", req.Status) }), ", ")
}

func (r *registered) wantTraffic(t *testing.T, want string) {
	t.Helper()
	if got := r.traffic(); got != want {
		t.Errorf("the catalog had the requests %q; want %q", got, want)
	}
}

// refuses requires an error of a kind that has the words, and no secret.
func (r *registered) refuses(t *testing.T, kind error, words ...string) {
	t.Helper()
	dataset, err := winnow.NewEngine(winnow.EngineOptions{}).Open(t.Context(), r.opts, r.source)
	if err == nil {
		_, _, err = scanRecords(t, dataset, winnow.Query{})
	}
	message := fmt.Sprint(err)
	if !errors.Is(err, kind) || strings.Contains(message, secret) || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(message, word) }) {
		t.Errorf("got %v; want %v, with %q and no secret", err, kind, words)
	}
}

func (v *view) wantRows(t *testing.T, dataset *winnow.Dataset) winnow.Metrics {
	t.Helper()
	got, metrics, err := scanRecords(t, dataset, winnow.Query{})
	if err != nil || surplus(got, v.rows) != nil || surplus(v.rows, got) != nil {
		t.Fatalf("got %v, %v; want %v", got, err, v.rows)
	}
	return metrics
}

func TestEachStateThroughACatalog(t *testing.T) {
	r := register(t)
	first, audit := fixture(t, "orders@first").rows, fixture(t, "orders@audit").rows
	began := must(r.files.metadata()["snapshot-log"].([]any)[0].(record)["timestamp-ms"].(json.Number).Int64())
	for _, c := range []struct {
		opts winnow.Options
		rows []record
	}{
		{winnow.Options{}, r.rows},
		{winnow.Options{Tag: "first"}, first},
		{winnow.Options{Branch: "audit"}, audit},
		{winnow.Options{Snapshot: r.snapshotOf("audit")}, audit},
		{winnow.Options{AsOf: time.UnixMilli(began + 1)}, first},
	} {
		r.opts, r.rows = c.opts, c.rows
		r.opts.Catalog = r.catalog.URL
		r.checkAll(t, 3)
	}
}

func TestTablesThatWereCopiedAndRegistered(t *testing.T) {
	r := register(t)
	copied := filepath.Join(t.TempDir(), "copy")
	r.add(filepath.Join(copied, "metadata", "v8.metadata.json"), "copy")
	r.source = r.catalog.Namespace + ".copy"
	r.wantRows(t, r.open(t)) // only its metadata file is there
	check(os.Rename(r.files.source, copied))
	r.wantRows(t, r.open(t))
}

func TestACommitCostsOnlyWhatIsNew(t *testing.T) {
	r := register(t)
	time.Sleep(20 * time.Millisecond) // a file just written has no lasting version
	dataset := r.open(t)
	r.wantTraffic(t, "config 200, orders 200")
	r.wantRows(t, dataset)
	if m := r.wantRows(t, r.open(t)); m.ManifestsOpened != 0 || m.FootersParsed != 0 {
		t.Errorf("a second scan took %+v", m)
	}
	r.wantTraffic(t, "orders 304, orders 304, orders 304")

	r.catalog.SetCurrent("orders", r.snapshotOf("audit")) // which has one more file
	r.rows = fixture(t, "orders@audit").rows
	if m := r.wantRows(t, dataset); m.ManifestsOpened != 1 || m.FootersParsed != 1 {
		t.Errorf("a scan after a commit took %+v", m)
	}
	r.wantTraffic(t, "orders 200")

	r.engine, r.opts.MaxStaleness = winnow.NewEngine(winnow.EngineOptions{}), time.Hour // its cache has nothing to revalidate
	r.wantRows(t, r.open(t))
	r.wantTraffic(t, "orders 200")
}

func TestTheCatalogsConfig(t *testing.T) {
	r := register(t)
	r.gate.Prefix = "main%7Cwarehouses/7"
	r.gate.EditConfig = func(config reply) {
		config["defaults"] = reply{"header.X-A": "default", "header.X-B": "default", "clients": 4}
		config["overrides"].(reply)["header.X-C"] = "override"
	}
	r.opts.CatalogOptions = settings{"warehouse": "s3://a b/&c", "prefix": "mine", "header.X-B": "mine", "header.x-c": "mine"}
	r.wantRows(t, r.open(t))
	requests := r.gate.Take()
	header := requests[1].Header
	got := []string{requests[0].Query.Get("warehouse"), header.Get("X-A"), header.Get("X-B"), header.Get("X-C"), header.Get("X-Iceberg-Access-Delegation")}
	if want := []string{"s3://a b/&c", "default", "mine", "override", "vended-credentials"}; !slices.Equal(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}

	r.gate.EditConfig = func(config reply) { config["overrides"] = reply{} }
	r.opts.CatalogOptions = settings{"prefix": "main|warehouses/7"}
	r.wantRows(t, r.open(t))
}

func TestNamesInACatalog(t *testing.T) {
	r := register(t)
	r.catalog.AddNamespace("eu west")
	r.catalog.AddNamespace("eu west", "a+b")
	r.add(r.files.current(), "eu west", "a+b", `50% "öff"/?#.x`)
	for separator, sent := range (settings{"%2E": "eu%20west%2Ea%2Bb", "": "eu%20west%1Fa%2Bb"}) {
		r.gate.EditConfig = func(config reply) { config["overrides"] = reply{"namespace-separator": separator} }
		r.opts.CatalogOptions = settings{"warehouse": separator}
		for _, name := range []string{`."eu west".a+b."50% ""öff""/?#.x"`, ".eu west.`a+b`.`50% \"öff\"/?#.x`"} {
			r.source = r.catalog.Namespace + name
			r.wantRows(t, r.open(t))
		}
		if requests := r.gate.Take(); !strings.Contains(requests[1].Path, sent) {
			t.Errorf("asked for %s; want %s in it", requests[1].Path, sent)
		}
	}
}

func TestWhatACatalogLacks(t *testing.T) {
	r := register(t)
	own := r.catalog.Namespace
	for _, name := range []string{"a", "b", "c", "d", "wholesale"} {
		r.catalog.AddNamespace(name)
		r.add(r.files.current(), name)
	}
	r.catalog.Post(nil, "views", reply{
		"name": "recent", "location": "/views/recent", "schema": reply{"type": "struct", "fields": []any{}},
		"view-version": reply{
			"version-id": 1, "timestamp-ms": 1, "schema-id": 0, "summary": reply{}, "default-namespace": []string{own},
			"representations": []any{reply{"type": "sql", "sql": "select 1", "dialect": "spark"}},
		},
	})
	r.opts.CatalogOptions = settings{"rest-page-size": "2"}
	r.source = own + ".wholesael"
	r.refuses(t, fs.ErrNotExist, "has no table "+own+".wholesael (did you mean "+own+".wholesale?)")
	if pages := strings.Count(r.traffic(), "tables 200"); pages != 3 {
		t.Errorf("%d pages of six tables", pages)
	}
	r.source = own + ".wholesael.orders"
	r.refuses(t, fs.ErrNotExist, "has no namespace "+own+".wholesael (did you mean "+own+".wholesale?)")
	r.source = own + ".recent"
	r.refuses(t, winnow.ErrUnsupported, "view")

	r.source = own + ".order"
	r.gate.Intercept = func(w http.ResponseWriter, req *http.Request) bool {
		if req.URL.Query().Has("pageToken") {
			catalogtest.Refuse(w, http.StatusForbidden, "ForbiddenException", "may not list")
		}
		return req.URL.Query().Has("pageToken")
	}
	r.refuses(t, fs.ErrNotExist, "NoSuchTableException")
}

func TestMisuseOfACatalog(t *testing.T) {
	r := register(t)
	for source, words := range (settings{"orders": "no namespace", "s3://b/t": "NAMESPACE.TABLE", "a..b": "empty", `a.".."`: "dots", `a."b`: "not closed"}) {
		r.source = source
		r.refuses(t, winnow.ErrInvalid, words)
	}
	r.source = r.catalog.Namespace + ".orders"
	for words, given := range map[string]settings{
		"did you mean credential?": {"credentials": secret},
		"may hold a secret":        {"Zm9v" + secret + "QUJD": "="},
		"one line":                 {"token": secret + "\r\nX-Admin: 1"},
		"on one line":              {"header.X-Key": secret + "\r\nX-Admin: 1"},
		"true or false":            {"rest.sigv4-enabled": "yes"},
		"without a user":           {"credential": "a:b", "oauth2-server-uri": "https://me:" + secret + "@127.0.0.1:1"},
	} {
		r.opts.CatalogOptions = given
		r.refuses(t, winnow.ErrInvalid, words)
	}
	for _, address := range []string{"http://me:" + secret + "@127.0.0.1:1", r.gate.URL + "?token=" + secret, "thrift://127.0.0.1:1"} {
		r.opts = winnow.Options{Catalog: address}
		r.refuses(t, winnow.ErrInvalid, "without a user or a query")
	}
	r.opts = winnow.Options{CatalogOptions: settings{"token": secret}}
	r.refuses(t, winnow.ErrInvalid, "needs Options.Catalog")
	r.wantTraffic(t, "")

	r.opts = winnow.Options{Catalog: r.catalog.URL + "/v1"}
	if _, err := r.engine.Open(t.Context(), r.opts, r.source); !strings.Contains(fmt.Sprint(err), "leave /v1 off") {
		t.Errorf("got %v", err)
	}
}

func TestRepliesThatAreRefused(t *testing.T) {
	r := register(t)
	for words, c := range map[string]struct {
		kind error
		edit func(reply)
	}{
		"scan-planning-mode=server": {winnow.ErrUnsupported, func(table reply) { table["config"] = reply{"scan-planning-mode": "server"} }},
		"no metadata":               {winnow.ErrCorrupt, func(table reply) { delete(table, "metadata") }},
		"not that of":               {winnow.ErrCorrupt, func(table reply) { table["storage-credentials"] = secret }},
		"format version 9":          {winnow.ErrUnsupported, func(table reply) { table["metadata"].(reply)["format-version"] = 9 }},
		"web server":                {winnow.ErrUnsupported, func(table reply) { table["metadata-location"] = r.gate.URL + "/metadata/v1.metadata.json" }},
	} {
		r.gate.EditTable = c.edit
		r.refuses(t, c.kind, words)
	}
}

// requireTokens has the gate issue tokens for one credential, and take only the latest. It refuses with 419 while their number is odd.
func (r *registered) requireTokens(seconds float64) (issued *int) {
	issued = new(int)
	r.gate.Intercept = func(w http.ResponseWriter, req *http.Request) bool {
		switch {
		case req.Method != http.MethodPost && req.Header.Get("Authorization") == fmt.Sprint("Bearer ", secret, *issued):
			return false
		case req.Method != http.MethodPost:
			catalogtest.Refuse(w, []int{http.StatusUnauthorized, 419}[*issued%2], "NotAuthorizedException", "cannot use "+req.Header.Get("Authorization"))
		case req.PostFormValue("grant_type")+req.PostFormValue("client_id")+req.PostFormValue("client_secret") == "client_credentialsapp"+secret+"&:":
			*issued++
			check(json.NewEncoder(w).Encode(reply{"access_token": fmt.Sprint(secret, *issued), "token_type": "bearer", "expires_in": seconds}))
		default:
			w.WriteHeader(http.StatusBadRequest)
			check(json.NewEncoder(w).Encode(reply{"error": "invalid_client", "error_description": req.PostForm.Encode()}))
		}
		return true
	}
	return issued
}

func TestTheServletsOwnTokens(t *testing.T) {
	r := register(t)
	r.opts.CatalogOptions = settings{"credential": "app:" + secret}
	r.wantRows(t, r.open(t))
	if got := r.gate.Take()[2].Header.Get("Authorization"); got != "Bearer client-credentials-token:sub=app" {
		t.Errorf("sent %q", got)
	}
}

func TestTokens(t *testing.T) {
	r := register(t)
	issued := r.requireTokens(3600)
	r.refuses(t, fs.ErrPermission, "401", "give a credential")
	r.opts.CatalogOptions = settings{"token": secret + "wrong"}
	r.refuses(t, fs.ErrPermission, "401", "NotAuthorizedException")
	r.opts.CatalogOptions = settings{"credential": "app:" + secret + "/wrong"}
	r.refuses(t, fs.ErrPermission, "no token from", "invalid_client")
	r.wantTraffic(t, "config 401, config 401, tokens 400")

	r.opts.CatalogOptions = settings{"token": secret + "0"}
	r.wantRows(t, r.open(t))
	r.gate.Take()

	r.opts.CatalogOptions = settings{"credential": "app:" + secret + "&:"}
	dataset := r.open(t)
	r.wantRows(t, dataset)
	r.wantTraffic(t, "tokens 200, config 200, orders 200, orders 304")
	for status, latest := range map[string]int{"401": 100, "419": 201} {
		*issued = latest
		r.wantRows(t, dataset)
		r.wantTraffic(t, "orders "+status+", tokens 200, orders 304")
	}

	r.requireTokens(1e-6) // each is due before it is used again
	r.opts.CatalogOptions["scope"] = "brief"
	r.open(t)
	r.wantTraffic(t, "tokens 200, config 200, tokens 200, orders 200")
}

func TestCredentialsGoOnlyWhereTheUserSaid(t *testing.T) {
	r := register(t)
	var strays atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != "/named" || req.Header.Get("X-Key") != "" || req.PostFormValue("scope") != "read" {
			strays.Add(1)
		}
		check(json.NewEncoder(w).Encode(reply{"access_token": secret + "0"}))
	}))
	defer other.Close()
	r.gate.EditConfig = func(config reply) { config["overrides"] = reply{"uri": other.URL, "oauth2-server-uri": other.URL} }
	r.requireTokens(1e-6)
	r.opts.CatalogOptions = settings{"credential": "app:" + secret + "&:", "header.X-Key": secret}
	r.wantRows(t, r.open(t))

	r.requireTokens(0)
	r.opts.CatalogOptions = settings{"credential": "app:" + secret, "header.X-Key": secret, "oauth2-server-uri": other.URL + "/named", "scope": "read"}
	r.wantRows(t, r.open(t))

	r.gate.Intercept = func(w http.ResponseWriter, req *http.Request) bool {
		http.Redirect(w, req, other.URL+"/?"+secret, http.StatusTemporaryRedirect)
		return true
	}
	for _, key := range []string{"credential", "token"} {
		r.opts.CatalogOptions = settings{key: secret}
		if _, err := r.engine.Open(t.Context(), r.opts, r.source); !strings.Contains(fmt.Sprint(err), "redirects to "+other.URL+",") {
			t.Errorf("got %v", err)
		}
	}
	if strays.Load() != 0 {
		t.Errorf("another server had %d requests", strays.Load())
	}
}

func TestAPrivateAuthorityAndBasicAuthentication(t *testing.T) {
	r := register(t)
	server := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(must(url.Parse(r.gate.URL))))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	r.opts = winnow.Options{Catalog: server.URL, CatalogOptions: settings{"rest.auth.basic.username": "me", "rest.auth.basic.password": secret}}
	if _, err := r.engine.Open(t.Context(), r.opts, r.source); !strings.Contains(fmt.Sprint(err), "certificate") {
		t.Errorf("got %v", err)
	}
	bundle := filepath.Join(t.TempDir(), "authority.pem")
	write(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	r.opts.CatalogOptions["ssl.cabundle"] = bundle
	r.wantRows(t, r.open(t))
	if user, password, _ := (&http.Request{Header: r.gate.Take()[0].Header}).BasicAuth(); user != "me" || password != secret {
		t.Errorf("sent %q and %q", user, password)
	}
}

func TestRetriesAndARedirectWithinTheCatalog(t *testing.T) {
	r := register(t)
	statuses := []int{503, 0, 429, 502, 308, 0}
	r.gate.Intercept = func(w http.ResponseWriter, req *http.Request) bool {
		status := statuses[0]
		if statuses = statuses[1:]; status != 0 {
			http.Redirect(w, req, req.RequestURI+"?snapshots=all", status)
		}
		return status != 0
	}
	r.open(t)
	r.wantTraffic(t, "config 503, config 200, orders 429, orders 502, orders 308, orders 200")
}

func TestIndexesOfAMissingTableLeaveFoldersAlone(t *testing.T) {
	r := register(t)
	folder := filepath.Join(filepath.Dir(r.files.source), r.catalog.Namespace+".copy")
	check(os.Rename(r.files.source, folder))
	must(r.engine.BuildIndexes(t.Context(), winnow.Options{}, winnow.IndexOptions{Columns: []string{"item"}}, folder))
	t.Chdir(filepath.Dir(folder))
	_, err := r.engine.DropIndexes(t.Context(), r.opts, winnow.IndexOptions{}, filepath.Base(folder))
	if left, _ := os.ReadDir(filepath.Join(folder, ".winnow")); !errors.Is(err, fs.ErrNotExist) || len(left) == 0 {
		t.Errorf("got %v, and %d segments are left", err, len(left))
	}
}
