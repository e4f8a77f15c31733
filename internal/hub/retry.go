package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// A setback is a failure that may pass.
type setback struct {
	error
	// wait is how long the server asked to be left alone.
	wait time.Duration
}

const (
	attemptsAtFirst = 4
	attemptsLater   = 10
	longestPause    = 30 * time.Second
	longestWait     = 15 * time.Minute
)

// firstPause doubles with each failure in a row.
var firstPause = 250 * time.Millisecond

// retry repeats attempt while it meets setbacks. One that gained something starts the count afresh.
func (s *server) retry(ctx context.Context, attempt func() (gained bool, err error)) error {
	for failures := 1; ; failures++ {
		gained, err := attempt()
		setback, mayPass := errors.AsType[setback](err)
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case !mayPass:
			return err
		case gained:
			failures = 1
		case failures >= attemptsLater, failures >= attemptsAtFirst && !s.answered.Load():
			return fmt.Errorf("%w, %d times in a row: check the network, or try later", err, failures)
		}
		if setback.wait > longestWait {
			return fmt.Errorf("%w: try again in %v", err, setback.wait)
		}
		pause := max(setback.wait, min(firstPause<<(failures-1), longestPause))
		if pause >= time.Second {
			s.observer.Note(fmt.Sprintf("%v; trying again in %v", err, pause))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// refusal explains an error status.
func (s *server) refusal(response *http.Response) error {
	status, address := response.StatusCode, response.Request.URL
	answer := fmt.Sprintf("%s answered %d %s", address.Host, status, http.StatusText(status))
	if reason := response.Header.Get("X-Error-Message"); reason != "" {
		answer += fmt.Sprintf(" (%.300q)", reason)
	}
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status >= 500:
		return setback{errors.New(answer), waitAskedIn(response.Header)}
	case denied && !s.isOrigin(address): // a signed address that expired; the next attempt gets a new one
		return setback{error: errors.New(answer)}
	case denied:
		return denial{errors.New(answer), status}
	case status == http.StatusNotFound:
		return fmt.Errorf("%s: it may have moved, or a mirror may lack it", answer)
	}
	return errors.New(answer)
}

// A denial is a 401 or a 403 from the origin. Its remedy depends on what was asked for.
type denial struct {
	error
	status int
}

// withRemedy says how to gain access to repo, if that is what err is about.
func (c *Client) withRemedy(err error, repo string) error {
	denial, denied := errors.AsType[denial](err)
	page := c.endpoint.JoinPath(repo).Redacted()
	switch {
	case !denied:
		return err
	case c.hub.token == "":
		return fmt.Errorf("%w: accept the terms at %s, if it has any, and set HF_TOKEN to a token of that account", err, page)
	case denial.status == http.StatusUnauthorized:
		return fmt.Errorf("%w: the token was not accepted; set HF_TOKEN to a valid one, or HF_HUB_DISABLE_IMPLICIT_TOKEN=1 to send none", err)
	}
	return fmt.Errorf("%w: ask for access at %s, and check that the token may read gated repositories", err, page)
}

// quotaSpent matches the Hub's RateLimit header when no requests remain for t seconds.
var quotaSpent = regexp.MustCompile(`;\s*r=0\s*;\s*t=(\d+)`)

func waitAskedIn(header http.Header) time.Duration {
	asked := header.Get("Retry-After")
	if quota := quotaSpent.FindStringSubmatch(header.Get("RateLimit")); quota != nil {
		asked = quota[1]
	}
	if when, err := http.ParseTime(asked); err == nil {
		return time.Until(when).Round(time.Second)
	}
	seconds, _ := strconv.ParseInt(asked, 10, 32) // no wish is no wait
	return time.Duration(seconds) * time.Second
}
