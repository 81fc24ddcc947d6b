package s3

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/io/objectstore"
	"github.com/winnow/winnow/internal/io/remote"
	"github.com/winnow/winnow/storage"
)

// defaultRegion is asked first when none is configured. It names the right one.
const defaultRegion = "us-east-1"

var optionNames = []string{
	"endpoint", "region", "access_key_id", "secret_access_key", "session_token", "profile",
	"anonymous", "path_style", "virtual_hosted_style_request", "allow_http",
}

// spellings are the names that boto3, fsspec, pyarrow and object_store use, after any aws_.
var spellings = map[string]string{
	"endpoint_url": "endpoint", "endpoint_url_s3": "endpoint", "endpoint_override": "endpoint",
	"region_name": "region", "default_region": "region",
	"key": "access_key_id", "access_key": "access_key_id",
	"secret": "secret_access_key", "secret_key": "secret_access_key",
	"token": "session_token", "profile_name": "profile",
	"anon": "anonymous", "skip_signature": "anonymous", "no_sign_request": "anonymous",
	"force_path_style": "path_style", "use_path_style": "path_style",
	"force_virtual_addressing": "virtual_hosted_style_request",
}

func optionName(key string) string {
	key = strings.TrimPrefix(strings.ReplaceAll(key, "-", "_"), "aws_")
	return cmp.Or(spellings[key], key)
}

var stores remote.Pool[storage.Store]

func connect(ctx context.Context, given storage.Options) (storage.Store, error) {
	opts, err := remote.ParseOptions(given, "s3", optionNames, optionName)
	if err != nil {
		return nil, err
	}
	return stores.Get(opts.Digest(surroundings()...), func() (storage.Store, error) { return newStore(ctx, opts) })
}

// surroundings lists what the SDK configures itself from, so that renewed credentials are noticed.
func surroundings() []string {
	return objectstore.Surroundings("AWS_",
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename()),
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename()))
}

func newStore(ctx context.Context, opts remote.Options) (storage.Store, error) {
	limits, err := opts.Limits()
	if err != nil {
		return nil, err
	}
	anonymous, err := opts.Bool("anonymous", false)
	if err != nil {
		return nil, err
	}
	cfg, err := loadConfig(ctx, opts, anonymous)
	if err != nil {
		return nil, err
	}
	s := &cloud{
		region: cmp.Or(cfg.Region, defaultRegion), ownClock: cfg.DisableClockSkewCorrection,
		signer: v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true }),
	}
	if !anonymous {
		s.credentials = cfg.Credentials
	}
	if s.addressing, err = addressingOf(cfg, opts); err != nil {
		return nil, err
	}
	// The region tells AWS's partitions apart. The identity keeps what one user has read from another, who may only list it.
	scope := remote.Options{}.Digest(cmp.Or(aws.ToString(s.addressing.Endpoint), s.region), strconv.FormatBool(anonymous),
		opts["access_key_id"], opts["profile"], os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_PROFILE"))
	link := remote.Config{Limits: limits, Verbatim: true}
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		link.TLS = client.GetTransport().TLSClientConfig // has AWS_CA_BUNDLE
	}
	s.client = remote.NewClient(link)
	return &objectstore.Store{Cloud: s, Client: s.client, Scope: scope, ListsAfter: true}, nil
}

func loadConfig(ctx context.Context, opts remote.Options, anonymous bool) (aws.Config, error) {
	var role instanceRole
	load := []func(*config.LoadOptions) error{
		config.WithRegion(opts["region"]),
		config.WithSharedConfigProfile(opts["profile"]),
		config.WithLogger(logging.Nop{}),
		config.WithEC2RoleCredentialOptions(func(o *ec2rolecreds.Options) { o.Client = &role }),
	}
	id, secret, token := opts["access_key_id"], opts["secret_access_key"], opts["session_token"]
	switch {
	case id+secret+token != "" && (id == "" || secret == ""):
		return aws.Config{}, fault.New(fault.ErrInvalid, "storage options access_key_id and secret_access_key must both be given")
	case anonymous:
		load = append(load, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	case id != "":
		load = append(load, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(id, secret, token)))
	}
	cfg, err := config.LoadDefaultConfig(ctx, load...)
	if err != nil {
		return cfg, fault.New(fault.ErrInvalid, "AWS configuration: %s", remote.Scrub(err.Error(), secret, token))
	}
	role.Client = imds.NewFromConfig(cfg, func(o *imds.Options) {
		o.Retryer = retry.AddWithMaxBackoffDelay(retry.NewStandard(), 50*time.Millisecond)
		o.DisableDefaultMaxBackoff = true
	})
	return cfg, nil
}

// instanceRole stands for a metadata client that is made once the configuration is loaded.
// The SDK's own waits a second between attempts, which a user without credentials would sit through.
type instanceRole struct{ *imds.Client }

// addressingOf returns all that decides a bucket's URL, but for its name and region.
func addressingOf(cfg aws.Config, opts remote.Options) (params sdk.EndpointParameters, err error) {
	resolved := sdk.NewFromConfig(cfg).Options() // applies AWS_ENDPOINT_URL_S3 and a profile's services section
	endpoint := cmp.Or(opts["endpoint"], aws.ToString(resolved.BaseEndpoint))
	if endpoint == "" {
		params.UseFIPS = new(resolved.EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled)
		params.UseDualStack = new(resolved.EndpointOptions.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled)
	} else {
		address, err := opts.Endpoint(endpoint)
		if err != nil {
			return params, err
		}
		params.Endpoint = new(address.String())
	}
	virtual, err := opts.Bool("virtual_hosted_style_request", endpoint == "")
	if err != nil {
		return params, err
	}
	pathStyle, err := opts.Bool("path_style", !virtual)
	params.ForcePathStyle = &pathStyle
	return params, err
}
