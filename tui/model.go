package tui

import (
	"context"
	"image"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/h3studio/h3studio/internal/prompt"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/tui/internal/canvas"
	"github.com/h3studio/h3studio/tui/internal/files"
	"github.com/h3studio/h3studio/tui/internal/terminal"
)

// A place is a pane that can have the focus.
type place int

const (
	inPrompt place = iota
	inInputs
	inSettings
	inViewer
	inTakes
	inComparison
	inTimeline
	inShots
)

// A screen is an arrangement of panes.
type screen int

const (
	studioScreen screen = iota
	takesScreen
	compareScreen
	timelineScreen
	shotsScreen
)

type model struct {
	ctx     context.Context
	session session.Session
	machine Machine
	events  <-chan session.Event
	info    session.Info
	chores  chores

	size    image.Point
	theme   theme
	canvas  *canvas.Canvas
	frame   frame
	replies terminal.Replies
	pacer   terminal.Pacer
	// forcedPictures means that the user chose the way of drawing them.
	forcedPictures bool

	desk        desk
	preferences preferences
	shelf       shelf
	playhead    playhead
	speaker     speaker

	screen     screen
	focus      place
	prompt     promptPane
	inputs     inputsPane
	settings   settingsPane
	viewer     viewerPane
	takes      takesPane
	comparison comparisonPane
	timeline   timelinePane
	shots      shotsPane
	dialog     dialog
	notice     notice
	// chosen is the model for which the studio is closing.
	chosen *ModelChosen
	// abandoned means that the session ended before the studio did.
	abandoned bool
	// interrupted is when ctrl+c last cancelled a take.
	interrupted time.Time
}

func newModel(ctx context.Context, s session.Session, options Options) *model {
	m := &model{
		ctx: ctx, session: s, machine: options.Machine, events: s.Events(ctx), info: s.Info(),
		theme: newTheme(true, false), canvas: canvas.New(), shelf: newShelf(ctx, s),
		forcedPictures: options.ImageProtocol != "" && options.ImageProtocol != "auto",
		takes:          takesPane{follow: true, limit: firstTakes, heard: map[string]session.Status{}}, comparison: comparisonPane{seeds: 1},
	}
	m.setUpDesk(options)
	return m
}

func (m *model) Init() tea.Cmd {
	return tea.Batch(tea.RequestBackgroundColor, terminal.Ask(), m.listen(), m.loadTakes(), m.loadPrompts(), m.loadSamples(), m.watchForReattach(), m.sayNotes(0))
}

// watchForReattach sends kitty's pictures again now and then under tmux, which keeps none of them
// for the next terminal that attaches, and need not tell of one.
func (m *model) watchForReattach() tea.Cmd {
	if os.Getenv("TMUX") == "" {
		return nil
	}
	return after(10*time.Second, func() tea.Cmd {
		if m.canvas.Support.Protocol == tea.ImageProtocolKitty && m.pacer.Scale() == 1 {
			m.canvas.Resend()
		}
		return m.watchForReattach()
	})
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	msgs, wait := m.replies.Sift(msg, time.Now())
	cmds := []tea.Cmd{wait}
	for _, msg := range msgs {
		cmd, changed := m.handle(msg)
		cmds, m.frame.stale = append(cmds, cmd), m.frame.stale || changed
	}
	if m.frame.stale {
		m.followShot()
		cmds = append(cmds, m.keepUp(), m.loadOlderTakes(), m.redraw(), m.shelf.fetch(), m.animate())
	}
	return m, tea.Batch(cmds...)
}

func (m *model) View() tea.View { return m.frame.view }

// handle acts on a message, and reports whether the screen may have changed.
func (m *model) handle(msg tea.Msg) (cmd tea.Cmd, changed bool) {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		cmd = m.key(msg)
	case tea.PasteMsg:
		cmd = m.paste(msg.Content)
	case tea.MouseMsg:
		m.prompt.completion = prompt.Completion{}
		cmd = m.canvas.Mouse(msg)
	case sequel:
		cmd = msg()
	case failure:
		m.complain(msg.error)
	case beat:
		return m.beat(time.Now())
	case tea.CursorPositionMsg:
		m.pacer.Answered(time.Now())
		return nil, false
	case tea.WindowSizeMsg:
		m.size, cmd = image.Pt(msg.Width, msg.Height), terminal.MeasureCell
		m.canvas.Resend()
	case tea.FocusMsg:
		m.canvas.Resend()
		cmd = m.loadShots() // it may have been edited in another window
	case tea.ImageSupportMsg:
		m.canvas.Support, cmd = msg, m.pacer.Drawn(time.Now()) // with nothing drawn, this times the link alone
	case tea.BackgroundColorMsg:
		m.theme = newTheme(msg.IsDark(), m.canvas.Colourless)
	case tea.ColorProfileMsg:
		m.canvas.Colourless = msg.Profile <= colorprofile.Ascii
		m.theme = newTheme(m.theme.dark, m.canvas.Colourless)
	default:
		return nil, false
	}
	return cmd, true
}

func (m *model) key(msg tea.KeyPressMsg) tea.Cmd {
	m.notice.keyPressed()
	if writing := m.dialog != nil || m.focus == inPrompt; writing && msg.Code != tea.KeyEnter && msg.Code != tea.KeyEscape {
		m.pacer.Typed(time.Now())
	} else {
		m.pacer.Finished()
	}
	if m.dialog != nil {
		return m.dialogKey(msg)
	}
	if m.focus == inPrompt && m.prompt.completionKey(msg.String()) {
		return nil
	}
	if a, found := m.actionFor(msg); found {
		return a.run()
	}
	switch {
	case m.focus == inPrompt:
		m.prompt.key(msg, m.desk.clip())
	case m.focus == inSettings && len(msg.Text) == 1 && msg.Code >= '0' && msg.Code <= '9':
		return m.askSetting(m.settings.control(), msg.Text)
	}
	return nil
}

func (m *model) paste(text string) tea.Cmd {
	if m.dialog != nil {
		return m.dialog.paste(text)
	}
	if m.focus == inTimeline && files.LooksDropped(text) {
		return m.useTyped(pins, text)
	}
	if m.focus == inInputs && files.LooksDropped(text) {
		return m.useTyped(m.inputs.chosen(&m.desk), text)
	}
	m.goTo(inPrompt)
	m.prompt.completion = prompt.Completion{}
	m.prompt.editor.Paste(text)
	return m.checkForDrop(text)
}

// goTo focuses a pane, changing screen if the pane is not on this one.
func (m *model) goTo(focus place) {
	switch {
	case focus >= inComparison: // each of these panes has a screen to itself
		m.screen = compareScreen + screen(focus-inComparison)
	case focus < inViewer || m.screen >= compareScreen:
		m.screen = studioScreen
	}
	m.focus, m.inputs.fresh = focus, m.inputs.fresh && focus < inViewer
	if focus == inTakes {
		m.takes.follow = false
	}
	if focus != inViewer {
		m.viewer.full = false
	}
	if focus != inSettings {
		m.settings.tweak("")
	}
}

func (m *model) cycleFocus(by int) {
	first, count := inPrompt, inTakes+1
	if m.screen == takesScreen {
		first, count = inViewer, 2
	}
	m.goTo(first + (m.focus-first+count+place(by))%count)
}
