package gcs

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/winnow/winnow/internal/io/objectstore"
	"github.com/winnow/winnow/internal/io/remote"
	"github.com/winnow/winnow/storage"
)

const defaultEndpoint = "https://storage.googleapis.com"

var optionNames = []string{
	"service_account", "service_account_key", "bearer_token", "token", "anonymous",
	"user_project", "requester_pays", "project", "endpoint", "allow_http",
}

// spellings are the names that gcsfs, pyarrow and object_store use, after any google_.
var spellings = map[string]string{
	"service_account_path": "service_account", "application_credentials": "service_account",
	"access_token": "bearer_token", "anon": "anonymous", "skip_signature": "anonymous", "project_id": "project",
	"endpoint_url": "endpoint", "endpoint_override": "endpoint", "base_url": "endpoint",
}

func optionName(key string) string {
	key = strings.TrimPrefix(strings.ReplaceAll(key, "-", "_"), "google_")
	return cmp.Or(spellings[key], key)
}

var stores remote.Pool[storage.Store]

func connect(_ context.Context, given storage.Options) (storage.Store, error) {
	opts, err := remote.ParseOptions(given, "gs", optionNames, optionName)
	if err != nil {
		return nil, err
	}
	emulator := ""
	if opts["endpoint"] == "" {
		emulator = os.Getenv("STORAGE_EMULATOR_HOST")
	}
	if emulator != "" && !strings.Contains(emulator, "://") {
		emulator = "http://" + emulator
	}
	who, err := identify(opts, emulator != "")
	if err != nil {
		return nil, err
	}
	endpoint := cmp.Or(opts["endpoint"], emulator, defaultEndpoint)
	facts := []string{endpoint, strconv.FormatBool(who.anonymous), who.token, who.key, os.Getenv("GCE_METADATA_HOST")}
	return stores.Get(opts.Digest(facts...), func() (storage.Store, error) { return newStore(opts, endpoint, who, opts.Identity(facts...)) })
}

func newStore(opts remote.Options, endpoint string, who identity, scope string) (storage.Store, error) {
	limits, err := opts.Limits()
	if err != nil {
		return nil, err
	}
	address, err := opts.Endpoint(strings.TrimSuffix(strings.TrimRight(endpoint, "/"), "/storage/v1"))
	if err != nil {
		return nil, err
	}
	c := &cloud{endpoint: *address}
	if c.payer, err = payerOf(opts); err != nil {
		return nil, err
	}
	if c.tokens, err = who.tokens(limits); err != nil {
		return nil, err
	}
	c.client = remote.NewClient(remote.Config{Limits: limits})
	return &objectstore.Store{Cloud: c, Client: c.client, Scope: scope, ListsAfter: true}, nil
}

// payerOf returns the project to bill. As in gcsfs, requester_pays names one, or is true for that of the option project.
func payerOf(opts remote.Options) (string, error) {
	pays, err := opts.Bool("requester_pays", false)
	switch {
	case opts["user_project"] != "" || err != nil:
		return cmp.Or(opts["user_project"], opts["requester_pays"]), nil
	case !pays:
		return "", nil
	case opts["project"] == "":
		return "", remote.Invalid("user_project", "given, to say who pays")
	}
	return opts["project"], nil
}
