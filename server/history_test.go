package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/h3studio/h3studio/server"
	"github.com/h3studio/h3studio/session"
)

func TestAGreetingLeavesOutOldTakesWithoutLosingThem(t *testing.T) {
	r := newStalledRig(t, server.Options{})
	ctx, cable := t.Context(), r.layCable()
	must(r.local.Submit(ctx, session.Order{Recipe: tinyRecipe(), Seeds: 2}))(r)
	for range 3 {
		must(r.local.Create(ctx, session.Order{Recipe: tinyRecipe(), Seeds: 70}))(r)
	}
	greeting := r.send(http.MethodPost, "/v1/session/hello", strings.NewReader("{}"), "Content-Type", "application/json").json()
	r.equal("the newest takes and the queue", len(greeting["takes"].([]any)), 200+2)

	client := r.connect(cable.url, session.HomeAt(t.TempDir()))
	events := client.Events(ctx)
	cable.pull()
	r.eventually("the studio notices", func() bool { return strings.HasPrefix(client.Info().Device, "reconnecting") })
	r.ok(r.local.Pause(ctx, "0002"))
	cable.pulled.Store(false)
	for event := range events {
		if event.Take.ID == "0002" && (event.Kind == session.TakeDeleted || event.Take.Status != session.Queued) {
			r.equal("the news of an old take that left the queue", []any{event.Kind, event.Take.Status}, []any{session.TakeChanged, session.Paused})
			break
		}
	}
}
