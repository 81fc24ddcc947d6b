package iceberg_test

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/memory"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/exec/scan"
	"github.com/winnow/winnow/internal/exec/session"
	"github.com/winnow/winnow/internal/exec/split"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/table/iceberg"
	"github.com/winnow/winnow/internal/testing/catalogtest"
	"github.com/winnow/winnow/internal/testing/cloudtest"
	"github.com/winnow/winnow/internal/testing/laketest"
	"github.com/winnow/winnow/internal/testing/s3test"
	"github.com/winnow/winnow/storage"
	_ "github.com/winnow/winnow/storage/azure"
	_ "github.com/winnow/winnow/storage/gcs"
)

// relocate has a table's metadata say that it lies at root. The table must have no position deletes in files.
func (v *view) relocate(root string) {
	was := v.metadata()["location"].(string)
	move := func(r record, keys ...string) {
		for _, key := range keys {
			if path, ok := r[key].(string); ok {
				r[key] = strings.Replace(path, was, root, 1)
			}
		}
	}
	v.editFiles(func(_, file record) { move(file, "file_path", "referenced_data_file") })
	v.editAvro(func(r record) {
		if path, ok := r["manifest_path"].(string); ok {
			r["manifest_length"] = int64(1) // at most its size, which rewriting changes
			r["manifest_path"] = strings.Replace(path, was, root, 1)
		}
	})
	write(v.current(), bytes.ReplaceAll(must(os.ReadFile(v.current())), []byte(was), []byte(root)))
}

// inS3 is "orders" in S3, where the environment's credentials do not work.
type inS3 struct {
	*registered
	root   string
	folder *s3test.Folder
	vault  *catalogtest.Vault
}

func registerInS3(t *testing.T) *inS3 {
	s := &inS3{registered: register(t), folder: s3test.New(t)}
	t.Setenv("AWS_ACCESS_KEY_ID", "nobody")
	s.root, s.vault = s.folder.URL+"/t", catalogtest.NewVault(t, s.folder)
	s.files.relocate(s.root)
	s.folder.PutTree("t", s.files.source)
	s.add(s.root+"/metadata/00009-only-in-the-catalog.metadata.json", "remote")
	s.source = s.catalog.Namespace + ".remote"
	return s
}

// vend has the catalog give new credentials with each reply.
func (s *inS3) vend(life time.Duration) {
	s.gate.EditTable = func(table reply) {
		table["storage-credentials"] = []any{reply{"prefix": s.root, "config": s.vault.Issue(s.root, life)}}
	}
}

func (s *inS3) wantVault(t *testing.T, issued, refused int) {
	t.Helper()
	if i, r := s.vault.Take(); i != issued || r != refused {
		t.Errorf("%d credentials were issued and %d requests refused; want %d and %d", i, r, issued, refused)
	}
}

func TestWhoseCredentialsAreUsed(t *testing.T) {
	s := registerInS3(t)
	s.refuses(t, fs.ErrPermission, "InvalidAccessKeyId")
	good := settings{"s3.access-key-id": s3test.AccessKey, "s3.secret-access-key": s3test.SecretKey}
	bad := settings{"s3.access-key-id": "nobody", "s3.secret-access-key": secret, "s3.session-token": secret}
	own := storage.Options{"aws_access_key_id": s3test.AccessKey, "secret": s3test.SecretKey, "endpoint_url": s.folder.Endpoint}
	for name, c := range map[string]struct {
		defaults, given, config settings
		storage                 storage.Options
	}{
		"defaults":                   {defaults: good},
		"given over defaults":        {defaults: bad, given: good},
		"vended over given":          {given: bad, config: good},
		"storage over vended":        {config: settings{"s3.access-key-id": "nobody", "s3.session-token": secret, "s3.endpoint": "http://127.0.0.1:1"}, storage: own},
		"given for remote signing":   {given: good, config: settings{"s3.remote-signing-enabled": "true"}},
		"storage for remote signing": {storage: own, config: settings{"s3.remote-signing-enabled": "true"}},
	} {
		t.Run(name, func(t *testing.T) {
			s.gate.EditConfig = func(config reply) { config["defaults"] = c.defaults }
			s.gate.EditTable = func(table reply) { table["config"] = c.config }
			s.engine, s.opts.Storage, s.opts.CatalogOptions = winnow.NewEngine(winnow.EngineOptions{}), c.storage, settings{"warehouse": name}
			for key, value := range c.given {
				s.opts.CatalogOptions[key] = value
			}
			s.wantRows(t, s.open(t))
		})
	}
	s.opts, s.gate.EditConfig = winnow.Options{Catalog: s.gate.URL}, nil
	s.gate.EditTable = func(table reply) { table["config"] = settings{"s3.remote-signing-enabled": "true"} }
	s.refuses(t, winnow.ErrUnsupported, "remote signing")
}

func TestTheLongestPrefixWins(t *testing.T) {
	s := registerInS3(t)
	s.gate.EditTable = func(table reply) {
		entry := func(prefix, opens string) any {
			return reply{"prefix": prefix, "config": s.vault.Issue(opens, time.Hour)}
		}
		day := s.root + "/data/day=2026-03-02/"
		table["config"] = s.vault.Issue(s.root+"/metadata", time.Hour)
		table["storage-credentials"] = []any{
			entry(s.root+"/data/day", "nothing"), entry(s.root+"/data", s.root+"/data/0"), entry("gs://", "nothing"),
			entry(strings.Replace(day, "s3:", "s3a:", 1), day), entry(s.root+"/data/day=", s.root+"/data/day="),
		}
	}
	s.wantRows(t, s.open(t))
	s.wantVault(t, 6, 0)

	s.opts.IndexPolicy = "always" // though nothing opens the folder of indexes
	if rows, _, err := scanRecords(t, s.open(t), winnow.Query{Where: "item LIKE '%al%'"}); len(rows) != 3 || err != nil {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestCredentialsThatLapseDuringAScan(t *testing.T) {
	s := registerInS3(t)
	s.vend(time.Hour)
	s.opts.MaxStaleness = time.Hour // so that no new look at the table brings new ones
	dataset := s.open(t)
	s.vault.Expire()
	s.wantRows(t, dataset)
	if issued, refused := s.vault.Take(); issued != 2 || refused == 0 {
		t.Errorf("%d credentials were issued and %d requests refused", issued, refused)
	}

	s.gate.EditTable = func(table reply) {
		table["config"] = s.vault.Issue(s.root, time.Hour)
		s.vault.Expire()
	}
	s.refuses(t, fault.ErrStoreWide, "ExpiredToken")
	if issued, _ := s.vault.Take(); issued != 2 {
		t.Errorf("%d credentials were issued, though none works", issued)
	}
}

func TestCredentialsAreRenewedBeforeTheyEnd(t *testing.T) {
	const life = 300 * time.Millisecond
	s := registerInS3(t)
	s.vend(life)
	s.opts.MaxStaleness = time.Hour
	dataset := s.open(t)
	s.vault.Take()
	s.vend(time.Hour)
	time.Sleep(life)
	s.vault.Expire()
	s.wantRows(t, dataset)
	s.wantVault(t, 1, 0)
}

func TestNewCredentialsKeepTheCache(t *testing.T) {
	s := registerInS3(t)
	s.vend(-time.Hour) // an end that has passed says nothing, so each reply's are taken up
	dataset := s.open(t)
	s.wantRows(t, dataset)
	s.catalog.SetCurrent("remote", s.snapshotOf("audit"))
	s.rows = fixture(t, "orders@audit").rows
	s.vault.Expire()
	if m := s.wantRows(t, dataset); m.ManifestsOpened != 1 || m.FootersParsed != 1 {
		t.Errorf("a scan after a commit took %+v", m)
	}
	s.wantVault(t, 2, 0)
}

func TestReportsAndIndexesThroughACatalog(t *testing.T) {
	s := registerInS3(t)
	s.vend(time.Hour)
	s.opts.CatalogOptions, s.opts.IndexPolicy = settings{"token": secret, "warehouse": "sales", "header.X-Key": secret}, "always"
	dataset, query := s.open(t), winnow.Query{Where: "item LIKE '%al%'"}
	explained := must(dataset.Explain(t.Context(), query, winnow.ExplainOptions{}))
	inspected := must(dataset.Inspect(t.Context()))
	reports := string(must(json.Marshal([]any{explained, inspected})))
	if strings.Contains(reports, secret) || !strings.Contains(reports, "00009-only-in-the-catalog") {
		t.Errorf("got %s", reports)
	}

	built := must(s.engine.BuildIndexes(t.Context(), s.opts, winnow.IndexOptions{Columns: []string{"item"}}, s.source))
	segments := func() int {
		store := must(storage.Connect(t.Context(), s.root, storage.Options{"key": s3test.AccessKey, "secret": s3test.SecretKey}))
		objects, _ := store.List(t.Context(), s.root+"/.winnow")
		return len(objects)
	}
	if len(built) != 5 || segments() != 1 {
		t.Fatalf("built %v, and the table's folder has %d", built, segments())
	}
	query = winnow.Query{Where: "item = 'soap'"}
	if _, m, err := scanRecords(t, s.open(t, "dictionary", "statistics", "page-index"), query); err != nil || m.FilesPrunedIndex != 5 {
		t.Errorf("got %+v, %v", m, err)
	}
	s.folder.Put("t/.winnow/gone.parquet.wnx", []byte("an orphan"))
	must(s.engine.DropIndexes(t.Context(), s.opts, winnow.IndexOptions{}, s.source))
	if segments() != 0 {
		t.Errorf("%d segments are left", segments())
	}
}

// Each split is read as Spark's worker does. A header of its own keeps it from sharing the planner's client, as in another process.
func TestSplitsAskForTheirOwnCredentials(t *testing.T) {
	s := registerInS3(t)
	s.vend(time.Hour)
	newSession := func(catalog string) *session.Session {
		opts := winnow.Options{Catalog: catalog}
		if catalog != "" {
			opts.CatalogOptions = settings{"token": secret, "header.X-Process": rand.Text()}
		}
		return must(session.NewEngine(1, 0, cache.New(1<<20), nil).NewSession(t.Context(), must(option.FromStruct(opts)), true))
	}
	driver := newSession(s.gate.URL)
	check(driver.Open(t.Context(), nil, must(driver.Connect(t.Context(), []string{s.source}))))
	q := split.Query{Filter: must(driver.Filter("")), Columns: schema.ArrowNames(s.schema.Fields()), Sizes: split.Sizes{Parallelism: 3, MinBytes: 1, MaxBytes: 1 << 30}}
	planned := must(split.New(driver.Env(t.Context(), nil, nil), driver.Table.Table, q))
	var pin struct{ File, Root, Scope, Name, Folder []byte }
	check(json.Unmarshal(planned.Pin, &pin))
	if text := fmt.Sprintf("%s %s %s", planned.Pin, pin, must(json.Marshal(planned.Splits))); strings.Contains(text, secret) {
		t.Errorf("the splits hold a secret: %s", text)
	}
	s.catalog.SetCurrent("remote", s.snapshotOf("first"))
	s.vault.Expire()
	s.vault.Take()

	start := func(executor *session.Session, parts split.Split) (*scan.Scan, error) {
		executor.Expect(iceberg.Format, s.source)
		executor.Resume(planned.Pin, parts)
		q := scan.Query{Filter: must(executor.Filter("")), Limit: -1, Sink: scan.Batches}
		return scan.Start(executor.Env(t.Context(), nil, nil), scan.NewWorkers(1), memory.Pool{}, executor.Table.Table, q)
	}
	var got []record
	for _, parts := range planned.Splits {
		executor := newSession(s.gate.URL)
		for reading := must(start(executor, parts)); ; {
			rows, batch, err := reading.Next()
			if check(err); rows == 0 {
				break
			}
			got = laketest.AppendRecords(got, batch)
			batch.Release()
		}
		if executor.IndexHome.Table != s.root {
			t.Errorf("a split looks for indexes in %s", executor.IndexHome.Table)
		}
	}
	if surplus(got, s.rows) != nil || surplus(s.rows, got) != nil {
		t.Errorf("the splits have %v", got)
	}
	s.wantVault(t, len(planned.Splits), 0)
	if _, err := start(newSession(""), planned.Splits[0]); !strings.Contains(fmt.Sprint(err), "needs Options.Catalog") {
		t.Errorf("without the catalog, got %v", err)
	}
}

func TestVendedInOtherClouds(t *testing.T) {
	place := func(t *testing.T, folder *cloudtest.Folder, root string) *registered {
		r := register(t)
		r.files.relocate(root)
		folder.PutTree("t", r.files.source)
		r.add(root+"/metadata/v8.metadata.json", "remote")
		r.source = r.catalog.Namespace + ".remote"
		return r
	}
	t.Run("gs", func(t *testing.T) {
		folder := cloudtest.GCS(t)
		r, proxy := place(t, folder, folder.URL+"/t"), s3test.StartProxy(t, folder.Endpoint)
		r.gate.EditTable = func(table reply) {
			table["storage-credentials"] = []any{reply{"prefix": "gs", "config": settings{"gcs.oauth2.token": secret, "gcs.service.host": proxy.URL}}}
		}
		r.wantRows(t, r.open(t))
		requests := proxy.Requests()
		if len(requests) == 0 || slices.ContainsFunc(requests, func(req s3test.Request) bool { return req.Header.Get("Authorization") != "Bearer "+secret }) {
			t.Errorf("got %v", requests)
		}
	})
	t.Run("az", func(t *testing.T) {
		const host = cloudtest.AzureAccount + ".dfs.core.windows.net"
		folder := cloudtest.Azure(t)
		t.Setenv("AZURE_STORAGE_KEY", "d3Jvbmc=")
		r := place(t, folder, strings.Replace(folder.URL, "az://private", "abfss://private@"+host, 1)+"/t")
		lives := []time.Duration{-time.Hour, time.Hour} // the first has ended, and does not say so
		r.gate.EditTable = func(table reply) {
			table["config"] = settings{
				"adls.sas-token." + host:         cloudtest.AzureSAS("rl", lives[0]),
				"adls.connection-string." + host: folder.Endpoint + "/" + cloudtest.AzureAccount,
			}
			lives = lives[1:]
		}
		r.opts.MaxStaleness = time.Hour
		r.wantRows(t, r.open(t))
		r.wantTraffic(t, "config 200, remote 200, remote 200")
	})
}

func sendSigned(t *testing.T, method, address string, body []byte) {
	t.Helper()
	req := must(http.NewRequestWithContext(t.Context(), method, address, bytes.NewReader(body)))
	hash := fmt.Sprintf("%x", sha256.Sum256(body))
	req.Header.Set("X-Amz-Content-Sha256", hash)
	req.Close = true
	keys := aws.Credentials{AccessKeyID: s3test.AccessKey, SecretAccessKey: s3test.SecretKey}
	check(v4.NewSigner().SignHTTP(t.Context(), keys, req, hash, "s3", s3test.Region, time.Now()))
	resp := must(http.DefaultClient.Do(req))
	defer func() { _ = resp.Body.Close() }()
	if answer := must(io.ReadAll(resp.Body)); resp.StatusCode/100 != 2 {
		t.Fatalf("%s %s: %s: %s", method, address, resp.Status, answer)
	}
}

// SeaweedFS has a catalog of its own. It takes SigV4, but as it is set up here it lets any signature pass.
func TestSeaweedFSCatalog(t *testing.T) {
	folder, v := s3test.New(t), fixture(t, "orders@first")
	endpoint, bucket := must(url.Parse(folder.Endpoint)), "t"+strings.ToLower(rand.Text())
	address := "http://127.0.0.1:" + strconv.Itoa(must(strconv.Atoi(endpoint.Port()))+8)
	post := func(route string, body reply) {
		sendSigned(t, http.MethodPost, address+"/v1/"+bucket+"/namespaces"+route, must(json.Marshal(body)))
	}
	sendSigned(t, http.MethodPut, folder.Endpoint+"/buckets", must(json.Marshal(reply{"name": bucket})))
	v.relocate(folder.URL + "/t")
	folder.PutTree("t", v.source)
	m := v.metadata()
	first := m["snapshots"].([]any)[0].(record)
	post("", reply{"namespace": []string{"sales"}})
	post("/sales/tables", reply{"name": "orders", "schema": m["schemas"].([]any)[0], "partition-spec": m["partition-specs"].([]any)[0]})
	delete(first, "first-row-id")
	delete(first, "added-rows")
	first["timestamp-ms"] = time.Now().UnixMilli()
	post("/sales/tables/orders", reply{"requirements": []any{}, "updates": []any{
		reply{"action": "add-snapshot", "snapshot": first},
		reply{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": first["snapshot-id"]},
	}})

	r := &registered{view: v}
	r.source, r.opts = "sales.orders", winnow.Options{Catalog: address}
	r.opts.CatalogOptions = settings{"prefix": bucket, "rest.sigv4-enabled": "true", "rest.signing-name": "s3"}
	r.wantRows(t, r.open(t))
	r.source = "sales.order"
	r.refuses(t, fs.ErrNotExist, "did you mean sales.orders?")
}

// isSigned checks a request without a body as AWS's manual of SigV4 says, for a service other than S3.
func isSigned(req *http.Request, id, key, region, service string) bool {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	_, names, _ := strings.Cut(req.Header.Get("Authorization"), "SignedHeaders=")
	names, _, _ = strings.Cut(names, ",")
	headers := ""
	for name := range strings.SplitSeq(names, ";") {
		headers += name + ":" + cmp.Or(req.Header.Get(name), req.Host) + "\n"
	}
	path, _, _ := strings.Cut(req.RequestURI, "?")
	canonical := fmt.Sprintf("GET\n%s\n%s\n%s\n%s\n%x", strings.Join(lists.Map(strings.Split(path, "/"), escape), "/"),
		strings.ReplaceAll(req.URL.Query().Encode(), "+", "%20"), headers, names, sha256.Sum256(nil))
	date := req.Header.Get("X-Amz-Date")
	scope := []string{date[:8], region, service, "aws4_request"}
	signature := []byte("AWS4" + key)
	for _, text := range append(scope, fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, strings.Join(scope, "/"), sha256.Sum256([]byte(canonical)))) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(text))
		signature = mac.Sum(nil)
	}
	return req.Header.Get("Authorization") == fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%x", id, strings.Join(scope, "/"), names, signature)
}

func TestSigV4(t *testing.T) {
	r := register(t)
	s3test.Isolate(t, r.catalog.URL)
	r.catalog.AddNamespace("eu west")
	r.add(r.files.current(), "eu west", "orders")
	r.source, r.gate.Prefix = r.catalog.Namespace+".eu west.orders", "arn%3Aaws%3As3tables%3Abucket%2Fb"
	id, key, region, service := s3test.AccessKey, s3test.SecretKey, s3test.Region, "execute-api"
	r.gate.Intercept = func(w http.ResponseWriter, req *http.Request) bool {
		signed := isSigned(req, id, key, region, service)
		if !signed {
			w.WriteHeader(http.StatusForbidden)
			check(json.NewEncoder(w).Encode(reply{"message": fmt.Sprint("the signature does not match ", req.Header)}))
		}
		return !signed
	}
	r.opts.CatalogOptions = settings{"rest.sigv4-enabled": "true", "warehouse": "arn:aws:s3tables:bucket/a b"}
	r.wantRows(t, r.open(t))

	r.opts.CatalogOptions = settings{
		"rest.auth.type": "sigv4", "rest.signing-name": "glue", "rest.signing-region": "eu-west-1", "token": secret + "1",
		"rest.access-key-id": "other", "rest.secret-access-key": secret + "2", "rest.session-token": secret + "3",
	}
	r.refuses(t, fs.ErrPermission, "the signature does not match")
	r.gate.Take()
	id, key, region, service = "other", secret+"2", "eu-west-1", "glue"
	r.wantRows(t, r.open(t))
	if header := r.gate.Take()[0].Header; header.Get("Original-Authorization") != "Bearer "+secret+"1" || header.Get("X-Amz-Security-Token") != secret+"3" {
		t.Errorf("sent %v", header)
	}
	r.source += "s"
	r.refuses(t, fs.ErrNotExist, "did you mean")
}
