// Package server puts a session behind HTTP, for OpenAI's video clients and for studios on other machines.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/server/internal/gate"
	"github.com/h3studio/h3studio/server/internal/intake"
	"github.com/h3studio/h3studio/server/internal/remote"
	"github.com/h3studio/h3studio/server/internal/reply"
	"github.com/h3studio/h3studio/server/internal/videos"
	"github.com/h3studio/h3studio/session"
)

// The limits that zero stands for in Options.
const (
	defaultMaxQueue = 100
	defaultMaxDisk  = 50 << 30
)

// Options are what a Server is started with.
type Options struct {
	// Address is HOST:PORT. Any host but a loopback one needs a Key.
	Address string
	// Key is the bearer token of every route but /health and /ready. If it is empty, those routes
	// answer only the user who runs the server.
	Key string
	// Hosts are names that clients may call the server by, besides its own.
	Hosts []string
	// Home is the session's. The server keeps its uploads there.
	Home session.Home
	// Files, unless empty, is the one folder whose files requests may name.
	Files string
	// MaxQueue is the most takes that may run or wait, and MaxDisk the most bytes that may be kept.
	// Zero stands for 100 and for 50 GiB.
	MaxQueue int
	MaxDisk  int64
}

// A Server has an address, and will answer there once it is given a session.
type Server struct {
	options  Options
	listener net.Listener
}

// Listen takes the address. It comes before the session is opened, so that a refusal starts no work.
func Listen(options Options) (*Server, error) {
	host, _, err := net.SplitHostPort(options.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: give HOST:PORT, such as 127.0.0.1:8000", options.Address)
	}
	if !gate.Loopback(host) {
		if options.Key == "" {
			return nil, fmt.Errorf("other machines can reach %s, so it needs a key: "+
				"set H3STUDIO_API_KEY or --api-key, or listen on 127.0.0.1", options.Address)
		}
		machine, _ := os.Hostname() // without it, the address still serves
		options.Hosts = append([]string{cmp.Or(host, machine), machine}, options.Hosts...)
	}
	if options.Files != "" && !disk.IsFolder(options.Files) {
		return nil, fmt.Errorf("%s is not a folder, so requests cannot name files in it: check the path", options.Files)
	}
	listener, err := net.Listen("tcp", options.Address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return &Server{options, listener}, nil
}

// URL is where the server listens.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Close gives the address back. Serve does so by itself.
func (s *Server) Close() { _ = s.listener.Close() }

// Serve answers requests until ctx ends. For previews, and to finish takes that a restart
// interrupted, a local session should be a Studio one. Serve does not close it.
func (s *Server) Serve(ctx context.Context, served session.Session) error {
	defer s.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	handler, err := s.routes(ctx, served)
	if err != nil {
		return err
	}
	web := &http.Server{
		Handler:     handler,
		BaseContext: func(net.Listener) context.Context { return ctx }, // so that streams end too
		ConnContext: gate.ConnContext,

		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(s.listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, web.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if web.Shutdown(grace) != nil {
		return web.Close()
	}
	return nil
}

func (s *Server) routes(ctx context.Context, served session.Session) (http.Handler, error) {
	o := s.options
	limits := intake.Limits{Queue: cmp.Or(o.MaxQueue, defaultMaxQueue), Disk: cmp.Or(o.MaxDisk, defaultMaxDisk)}
	in, err := intake.New(served, o.Home.Data, o.Files, limits)
	if err != nil {
		return nil, err
	}
	go in.DiskUsed() // the first look reads every take's folder
	monitor := newMonitor(ctx, served, in)

	guarded := http.NewServeMux()
	videos.New(guarded, served, in).Sweep(ctx)
	remote.Host(guarded, served, in)
	guarded.Handle("GET /status", reply.Handler(monitor.status))
	guarded.HandleFunc("GET /metrics", monitor.metrics)
	guarded.Handle("/", reply.Handler(func(_ http.ResponseWriter, r *http.Request) error {
		return reply.Refuse(http.StatusNotFound, reply.UnknownRoute,
			"this server has no route %s %.200s: it makes videos at POST /v1/videos", r.Method, r.URL.Path)
	}))

	open := http.NewServeMux()
	open.Handle("GET /health", reply.Handler(monitor.health))
	open.Handle("GET /ready", reply.Handler(monitor.ready))
	if o.Key == "" {
		open.Handle("/", gate.Owner(guarded))
	} else {
		open.Handle("/", gate.Key(o.Key, guarded))
	}
	return monitor.counting(gate.Hosts(o.Hosts, open)), nil
}

// Connect returns the session of the server at url. Presets, the desk and fetched clips are kept in home.
func Connect(ctx context.Context, url, key string, home session.Home) (session.Session, error) {
	client, err := remote.Connect(ctx, url, key, home)
	if err != nil {
		return nil, err
	}
	return client, nil
}
