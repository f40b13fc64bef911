//! Which view is on, and the keys that work in all of them.

mod draw;

use hexprof_model::text::printable;
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::text::Span;

use self::draw::{TABS_ROW, tab_at};
use crate::keys::Action;
use crate::model::Model;
use crate::options::Options;
use crate::overlays::{Choice, Overlay, Reaction};
use crate::store::Direction;
use crate::theme::{HEADING, TROUBLE};
use crate::views::{Effect, View, Views};
use crate::worker::{Arrangement, Question, Request};

pub(crate) struct Screen {
    options: Options,
    pub(crate) model: Model,
    views: Views,
    view: View,
    /// The views that Enter has left, for Esc to return to.
    trail: Vec<View>,
    overlay: Option<Overlay>,
    is_typing: bool,
    message: Option<Span<'static>>,
    is_paused: bool,
    has_quit: bool,
}

impl Screen {
    pub(crate) fn new(options: Options) -> Self {
        Self {
            model: Model::new(Arrangement::new(&options.keys), options.live),
            views: Views::new(options.sources.clone()),
            options,
            view: View::Overview,
            trail: Vec::new(),
            overlay: None,
            is_typing: false,
            message: None,
            is_paused: false,
            has_quit: false,
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.has_quit || (self.model.digest.ending.is_some() && !self.model.digest.has_ops)
    }

    /// What the view needs to know of the selection.
    pub(crate) fn question(&self, width: u16) -> Option<Question> {
        let selected =
            self.model.selected().filter(|_| matches!(self.view, View::Timeline | View::Op | View::Flame))?;
        Some(Question {
            anchor: selected.anchor,
            op: selected.op,
            width: usize::from(width).saturating_sub(1),
        })
    }

    pub(crate) fn exported(&mut self, result: Result<String, String>) {
        self.message = Some(match result {
            Ok(name) => Span::styled(format!("Wrote {}", printable(&name)), HEADING),
            Err(why) => Span::styled(printable(&why).into_owned(), TROUBLE),
        });
    }

    pub(crate) fn handle(&mut self, event: &Event) -> Option<Request> {
        let action = match event {
            Event::Key(key) if key.kind == KeyEventKind::Release => return None,
            Event::Key(key) if self.is_typing && self.type_search(*key) => return None,
            Event::Key(key) => match Action::of_key(*key)? {
                Action::Show(tab) if tab >= View::ALL.len() => return None,
                action => action,
            },
            Event::Mouse(mouse) => Action::of_mouse(*mouse)?,
            _ => return None,
        };
        self.message = None;
        let Some(overlay) = &mut self.overlay else { return self.act(action) };
        let reaction = overlay.react(action);
        self.overlay.take_if(|_| !matches!(reaction, Reaction::Stay));
        match reaction {
            Reaction::Stay | Reaction::Close => None,
            Reaction::Quit => self.act(Action::Quit),
            Reaction::Choose(choice) => Some(self.choose(choice)),
        }
    }

    /// False for a key that keeps its usual meaning.
    fn type_search(&mut self, key: KeyEvent) -> bool {
        let mut search = self.model.search().to_owned();
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Char('u'), true) | (KeyCode::Esc, _) => search.clear(),
            (KeyCode::Char(letter), false) => search.push(letter),
            (KeyCode::Backspace, _) => drop(search.pop()),
            (KeyCode::Enter, _) => {}
            _ => return false,
        }
        self.is_typing = !matches!(key.code, KeyCode::Enter | KeyCode::Esc);
        self.model.set_search(search);
        true
    }

    fn choose(&mut self, choice: Choice) -> Request {
        match choice {
            Choice::Sort(sort) => self.model.arrangement.sort = sort,
            Choice::Keys(keys) => self.model.arrangement.keys = keys,
            Choice::Levels(levels) => self.model.restack(levels),
            Choice::Export(scope, format) => {
                self.message = Some("Exporting…".into());
                return Request::Export(scope, format);
            }
        }
        Request::Arrange(self.model.arrangement.clone())
    }

    fn act(&mut self, action: Action) -> Option<Request> {
        match action {
            Action::Quit | Action::Interrupt => self.has_quit = true,
            Action::Help => self.overlay = Some(Overlay::help()),
            Action::Show(tab) => self.show(*View::ALL.get(tab)?),
            Action::CycleView(direction) => {
                let views = View::with_tabs(&self.model);
                let step = if direction == Direction::Later { 1 } else { views.len() - 1 };
                self.show(views[(self.view as usize + step) % views.len()]);
            }
            Action::Click(at) if at.y == TABS_ROW => self.show(tab_at(at, View::with_tabs(&self.model))?),
            Action::Back => match self.trail.pop() {
                Some(view) => self.view = view,
                None => self.model.set_search(String::new()),
            },
            Action::Pause if self.model.digest.ending.is_none() || self.is_paused => {
                self.is_paused = !self.is_paused;
                return Some(Request::Pause(self.is_paused));
            }
            Action::Pause => self.message = Some("The log has ended, so there is nothing to pause.".into()),
            _ if !self.model.digest.has_ops => {}
            Action::Code if self.view == View::Code => {}
            Action::Code => self.trail.push(std::mem::replace(&mut self.view, View::Code)),
            Action::Search => {
                self.is_typing = true;
                self.show(if self.view == View::Flame { View::Flame } else { View::Hotspots });
            }
            Action::Sort => self.arrange(Overlay::sorts(&self.model)),
            Action::GroupBy if self.view == View::Flame && !self.model.digest.offer.stackings.is_empty() => {
                self.overlay = Some(Overlay::stackings(&self.model));
            }
            Action::GroupBy => self.arrange(Overlay::groupings(&self.model)),
            Action::Export => {
                self.overlay =
                    Some(Overlay::exports(&self.model, self.view, self.views.time_in_view(&self.model)));
            }
            _ => match self.views.get(self.view).act(action, &mut self.model)? {
                Effect::Open(view) => {
                    self.views.open(view, &self.model);
                    self.trail.push(std::mem::replace(&mut self.view, view));
                }
                Effect::Sort(sort) => return Some(self.choose(Choice::Sort(sort))),
                Effect::Say(text) => self.message = Some(text.into()),
            },
        }
        None
    }

    fn show(&mut self, view: View) {
        self.view = view;
        self.trail.clear();
    }

    fn arrange(&mut self, menu: Overlay) {
        self.show(View::Hotspots);
        self.overlay = Some(menu);
    }
}
