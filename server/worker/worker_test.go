package worker

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/kernels"
	"github.com/h3studio/h3studio/kernels/cpu"
	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session"
)

func TestMain(m *testing.M) {
	// Starting ffmpeg takes longer than making a tiny clip.
	if err := os.Setenv("H3_FFMPEG", "no-ffmpeg"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

func tiny(home string) session.Options {
	return session.Options{
		Home: session.HomeAt(home), Setup: session.Setup{Model: engine.Source{Dir: "../../testdata/tiny"}}, LendOnly: true,
		OpenDevice: func(session.Setup) (kernels.Device, []string, error) { return cpu.New(kernels.Options{}), nil, nil },
	}
}

func openPool(t *testing.T, options PoolOptions) *Pool {
	home := t.TempDir()
	s := must(session.Open(tiny(home)))(t)
	options.Home, options.Say = session.HomeAt(home), t.Logf
	p := must(OpenPool(s, options))(t)
	t.Cleanup(func() { ok(t, errors.Join(p.Close(), s.Close())) })
	return p
}

func workerOptions(t *testing.T, home string, cluster Cluster, key string) Options {
	options := Options{Name: "one", Session: tiny(home), Cluster: cluster, Key: key, Say: t.Logf}
	options.Session.LendOnly = false
	return options
}

func startWorker(t *testing.T, options Options) {
	var running sync.WaitGroup
	running.Go(func() {
		if err := Run(t.Context(), options); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
}

// makesATake runs one with an input through the pool, and checks that the object store is left empty.
func makesATake(t *testing.T, p *Pool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	events := p.session.Events(ctx)
	take := must(p.session.Submit(ctx, session.Order{Recipe: session.Recipe{
		Prompt: "A paper boat drifts.", Width: 64, Height: 32, Frames: 22, Speed: presets.Speed{Steps: 2},
		FirstFrame: "../../testdata/cases/first-frame/first.png",
	}}))(t)[0]
	for take.Status.Active() && ctx.Err() == nil {
		if event := <-events; event.Kind == session.TakeChanged {
			take = event.Take
		}
	}
	if take.Status != session.Done || take.Receipt.Moves[0].Worker != "one" {
		t.Fatalf("the take is %s (%s), with the moves %v", take.Status, take.Error, take.Receipt.Moves)
	}
	if left, err := must(openParcels(ctx, p.conn))(t).store.List(ctx); !errors.Is(err, jetstream.ErrNoObjectsFound) {
		t.Errorf("the object store still has %d objects (%v)", len(left), err)
	}
}

func shutOut(t *testing.T, cluster Cluster, key string) {
	t.Helper()
	err := Run(t.Context(), workerOptions(t, t.TempDir(), cluster, key))
	if !errors.Is(err, errShutOut) || strings.Contains(err.Error(), "secret") {
		t.Errorf("a worker with %#v and the key %q got: %v", cluster, key, err)
	}
}

func TestAWorkerInTheServersHomeNeedsNoSetUp(t *testing.T) {
	p := openPool(t, PoolOptions{})
	startWorker(t, workerOptions(t, p.options.Home.Data, Cluster{}, ""))
	makesATake(t, p)
	if mode := must(os.Stat(cardPath(p.options.Home)))(t).Mode(); mode&0o077 != 0 || !strings.HasPrefix(p.Address(), "nats://127.0.0.1:") {
		t.Errorf("the secret has mode %v, and NATS is at %s", mode, p.Address())
	}
	shutOut(t, Cluster{URL: p.Address()}, "")
}

func TestAWorkerFromElsewhereNeedsTheKey(t *testing.T) {
	p := openPool(t, PoolOptions{Key: "secret"})
	cluster := Cluster{URL: p.Address()}
	shutOut(t, cluster, "")
	shutOut(t, cluster, "another secret")
	startWorker(t, workerOptions(t, t.TempDir(), cluster, "secret"))
	makesATake(t, p)

	conn := must(cluster.connect(nats.UserInfo(keyUser, "secret")))(t)
	defer conn.Close()
	must(conn.SubscribeSync(joinSubject))(t)
	if ok(t, conn.Flush()); !errors.Is(conn.LastError(), nats.ErrPermissionViolation) {
		t.Errorf("listening for workers with their key gave %v", conn.LastError())
	}
}

func TestOnlyLoopbackGoesWithoutAKey(t *testing.T) {
	for address, allowed := range map[string]bool{
		"": true, "localhost:4222": true, "[::1]:4222": true, ":4222": false, "0.0.0.0:4222": false, "studio.example:4222": false, "4222": false,
	} {
		if _, err := brokerOptions(address, ""); (err == nil) != allowed {
			t.Errorf("%q gave %v", address, err)
		}
	}
}

func TestATakenPortIsAnError(t *testing.T) {
	taken := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { _ = taken.Close() }()
	if _, err := startBroker(session.HomeAt(t.TempDir()), taken.Addr().String(), ""); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("got %v", err)
	}
}

func startCluster(t *testing.T, options *server.Options) string {
	options.Host, options.Port, options.JetStream, options.StoreDir = "127.0.0.1", server.RANDOM_PORT, true, t.TempDir()
	options.NoSigs, options.AuthTimeout = true, patience.Seconds()
	b := &broker{Server: must(server.NewServer(options))(t)}
	ok(t, b.start())
	t.Cleanup(b.WaitForShutdown)
	t.Cleanup(b.Shutdown)
	return b.Addr().String()
}

func TestAClusterWithAPassword(t *testing.T) {
	address := startCluster(t, &server.Options{Username: "studio", Password: "secret"})
	shutOut(t, Cluster{URL: "nats://studio:wrong-secret@" + address}, "")
	shutOut(t, Cluster{URL: "nats://studio:secret@127.0.0.1:port"}, "")
	cluster := Cluster{URL: "nats://studio:secret@" + address}
	startWorker(t, workerOptions(t, t.TempDir(), cluster, "")) // it may start first
	makesATake(t, openPool(t, PoolOptions{Cluster: cluster}))
}

func TestAClusterWithACredentialsFile(t *testing.T) {
	operator, resolver := must(nkeys.CreateOperator())(t), new(server.MemAccResolver)
	public := func(pair nkeys.KeyPair) string { return must(pair.PublicKey())(t) }
	newAccount := func(diskBytes int64) nkeys.KeyPair {
		pair := must(nkeys.CreateAccount())(t)
		claims := jwt.NewAccountClaims(public(pair))
		claims.Limits.DiskStorage = diskBytes
		ok(t, resolver.Store(public(pair), must(claims.Encode(operator))(t)))
		return pair
	}
	system, account, user := newAccount(0), newAccount(jwt.NoLimit), must(nkeys.CreateUser())(t)
	token := must(jwt.NewUserClaims(public(user)).Encode(account))(t)
	file := filepath.Join(t.TempDir(), "studio.creds")
	ok(t, os.WriteFile(file, must(jwt.FormatUserConfig(token, must(user.Seed())(t)))(t), 0o600))
	address := startCluster(t, &server.Options{TrustedKeys: []string{public(operator)}, AccountResolver: resolver, SystemAccount: public(system)})

	shutOut(t, Cluster{URL: address}, "")
	shutOut(t, Cluster{URL: address, Credentials: file + ".missing"}, "")
	cluster := Cluster{URL: address, Credentials: file}
	p := openPool(t, PoolOptions{Cluster: cluster})
	startWorker(t, workerOptions(t, t.TempDir(), cluster, ""))
	makesATake(t, p)
}

func TestAWorkerWithoutItsDeviceGivesUp(t *testing.T) {
	p := openPool(t, PoolOptions{})
	options := workerOptions(t, p.options.Home.Data, Cluster{}, "")
	options.Session.OpenDevice = func(session.Setup) (kernels.Device, []string, error) { return nil, nil, errors.New("no GPU") }
	if err := Run(t.Context(), options); err == nil || !strings.Contains(err.Error(), "no GPU") {
		t.Errorf("got %v", err)
	}
}

func TestALineEndsWhenItsOtherEndDoes(t *testing.T) {
	conn := openPool(t, PoolOptions{}).conn
	for i, want := range []error{errHungUp, errVanished, errSilent} {
		ours := must(listen(conn, parcels{}, fmt.Sprint(i), serverEnd, workerEnd))(t)
		theirs := must(listen(conn, parcels{}, fmt.Sprint(i), workerEnd, serverEnd))(t)
		wait := patience
		switch {
		case errors.Is(want, errHungUp):
			theirs.hangUp()
		case errors.Is(want, errVanished):
			ok(t, theirs.subscription.Unsubscribe())
		default:
			wait = time.Millisecond
		}
		go ours.watch(wait)
		if err := ours.Send(t.Context(), "unheard", ""); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestAParcelLargerThanAMessageArrivesWhole(t *testing.T) {
	store := must(openParcels(t.Context(), openPool(t, PoolOptions{}).conn))(t)
	from, to, state := t.TempDir(), t.TempDir(), bytes.Repeat([]byte("latents"), 3<<20)
	ok(t, os.WriteFile(filepath.Join(from, "state.bin"), state, 0o644))
	ok(t, store.put(t.Context(), "parcel", from, []string{"state.bin"}))
	ok(t, store.get(t.Context(), "parcel", to))
	if !bytes.Equal(must(os.ReadFile(filepath.Join(to, "state.bin")))(t), state) {
		t.Error("the state changed on its way")
	}
}

func TestAParcelHoldsOnlyPlainFilesOfItsFolder(t *testing.T) {
	for _, header := range []tar.Header{{Name: "../beside"}, {Name: "link", Typeflag: tar.TypeSymlink, Linkname: ".."}} {
		var parcel bytes.Buffer
		archive, dir := tar.NewWriter(&parcel), t.TempDir()
		ok(t, errors.Join(archive.WriteHeader(&header), archive.Close()))
		if err := unpack(&parcel, filepath.Join(dir, "take")); err == nil || len(must(os.ReadDir(dir))(t)) > 0 {
			t.Errorf("%s gave %v", header.Name, err)
		}
	}
}
