package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/session"
)

// retryInterval is the wait after anything has gone wrong.
const retryInterval = 500 * time.Millisecond

// Options are what a worker runs with.
type Options struct {
	// Name is what receipts call the worker.
	Name string
	// Session has its model and its device. Of the home, only the cache is used.
	Session session.Options
	Cluster Cluster
	// Key is the API key of a server whose embedded NATS the cluster is.
	Key string
	// Say is told what the worker does, and what it waits for.
	Say func(format string, args ...any)
}

type worker struct {
	Options
	session *session.Local
	conn    *nats.Conn
	// complaint is the last error told, which is not told again while it lasts.
	complaint string
}

// Run makes a server's takes, one at a time, until ctx ends. It outlasts the server and the
// connection, and gives up only on a device that does not open or on credentials that are refused.
func Run(ctx context.Context, options Options) (err error) {
	scratch, err := claimScratch(options.Session.Home.Cache)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.release()) }()
	w := &worker{Options: options}
	w.Session.Home.Data, w.Session.Studio = scratch.dir, true // for the previews
	if w.session, err = session.Open(w.Session); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.session.Close()) }()
	defer func() { w.conn.Close() }()

	for ctx.Err() == nil {
		switch err := w.borrow(ctx); {
		case err == nil || ctx.Err() != nil:
		case errors.Is(err, errShutOut) || errors.Is(err, engine.ErrDevice):
			return err
		default:
			w.complain(ctx, err)
		}
	}
	return nil
}

func (w *worker) complain(ctx context.Context, err error) {
	if err.Error() != w.complaint {
		w.complaint = err.Error()
		w.Say("%v", err)
	}
	select {
	case <-time.After(retryInterval):
	case <-ctx.Done():
	}
}

// borrow waits for one take and runs it.
func (w *worker) borrow(ctx context.Context) error {
	line, err := w.join(ctx)
	if err != nil {
		return err
	}
	defer line.hangUp()
	take, err := w.session.Borrow(ctx, line, w.Name)
	if err != nil {
		return err
	}
	if w.complaint = ""; take.Status == session.Failed {
		w.Say("take %s failed: %s", take.ID, take.Error)
	} else {
		w.Say("take %s is %s, at step %d of %d", take.ID, take.Status, take.Step, take.Steps)
	}
	return nil
}

func (w *worker) join(ctx context.Context) (*line, error) {
	if w.conn == nil || !w.conn.IsConnected() {
		if err := w.connect(); err != nil {
			return nil, err
		}
		w.Say("%s is connected to %s", w.Name, Cluster{URL: w.conn.ConnectedUrl()})
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	parcels, err := openParcels(ctx, w.conn)
	if err != nil {
		return nil, err
	}
	id := rand.Text()
	line, err := listen(w.conn, parcels, id, workerEnd, serverEnd)
	if err != nil {
		return nil, err
	}
	if _, err := w.conn.RequestWithContext(ctx, joinSubject, []byte(id)); err != nil {
		line.hangUp()
		return nil, fmt.Errorf("no server answers (%w): start `h3studio serve` on this NATS", err)
	}
	go line.watch(patience)
	return line, nil
}

// connect makes a connection that does not mend itself, since a server that starts again has another
// port and another secret.
func (w *worker) connect() (err error) {
	if w.Cluster.URL != "" {
		options := []nats.Option{nats.NoReconnect()}
		if w.Key != "" && w.Cluster.Credentials == "" {
			options = append(options, nats.UserInfo(keyUser, w.Key)) // any user in the URL comes first
		}
		w.conn, err = w.Cluster.connect(options...)
		return err
	}
	card, err := readCard(w.Session.Home)
	if err != nil {
		return err
	}
	if w.conn, err = (Cluster{URL: card.URL}).connect(nats.NoReconnect(), nats.UserInfo(homeUser, card.Secret)); err != nil {
		return errors.New("this home's server does not answer: start `h3studio serve` again")
	}
	return nil
}
