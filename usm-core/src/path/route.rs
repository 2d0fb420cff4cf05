//! A view's path as address steps, with the addresses of one box filled in.
//!
//! A route has a [`Level`] for each level of the [`ViewPath`]. The first starts at the root; each later
//! one starts at every element of the list that the one before it ends on.
//!
//! ```text
//! at![nodes[10..].pos[0]]     level 0:  Field, List, Rows, Range          to a list of nodes
//!                             level 1:  Field, List, Rows, Index          from each node to a number
//! ```

use smallvec::SmallVec;

use super::address::{AddressStep, Bounds, saturate};
use super::place::{Navigator, Place};
use super::step::Step;
use super::view_path::ViewPath;
use crate::schema::{SegmentId, TableId, Tables, TypeFlags, TypeKind};

/// An address step, with what the host needs to know of where it came from.
#[derive(Clone, Copy)]
pub(crate) struct RouteStep {
    pub step: AddressStep,
    /// The step of the path that it is for, to name in an error.
    origin: Step,
    /// Whether it keeps evenly spaced parts evenly spaced, and gives them all one length. A load does
    /// so only in a table of uniform rows.
    pub is_uniform: bool,
}

impl RouteStep {
    /// Why it does not fit a list of length `len`.
    pub fn error_for(&self, len: u32) -> String {
        self.origin.error_for(len)
    }
}

/// The way to the next list, or, in the last level, to what the view selects.
pub(crate) struct Level {
    pub steps: Vec<RouteStep>,
    /// The steps of the path, as a user's kernel takes them.
    pub path: SmallVec<[Step<usize, u32, Bounds>; 2]>,
    /// Where it ends. If that is a list, this describes the elements.
    pub place: Place,
    /// The distance from one word of a row to the next, there.
    pub pitch: u32,
    /// Whether some list could be too short for it.
    pub can_fail: bool,
}

impl Level {
    fn starting_at(place: Place) -> Self {
        Self { steps: Vec::new(), path: SmallVec::new(), place, pitch: 1, can_fail: false }
    }
}

pub(crate) struct Route {
    pub levels: Vec<Level>,
    /// Whether two elements may lead to the same part, through a shared pointer.
    pub may_repeat: bool,
}

/// Builds a [`Route`].
pub(crate) struct Router<'a> {
    tables: &'a Tables,
    has_uniform_rows: &'a dyn Fn(TableId) -> bool,
    /// The levels that are complete.
    route: Route,
    level: Level,
    /// The step of the path that is being taken.
    origin: Step,
}

impl<'a> Router<'a> {
    /// Follows `path`. `has_uniform_rows` says whether a table holds lists of one length that follow
    /// each other.
    pub fn new(
        tables: &'a Tables,
        has_uniform_rows: &'a dyn Fn(TableId) -> bool,
        path: &ViewPath,
    ) -> Self {
        let mut router = Self {
            tables,
            has_uniform_rows,
            route: Route { levels: Vec::new(), may_repeat: false },
            level: Level::starting_at(Place::row(tables.plan, SegmentId::ROOT)),
            origin: Step::Index(0),
        };
        for (depth, steps) in path.levels().into_iter().enumerate() {
            if depth > 0 {
                router.enter_each_element();
            }
            steps.into_iter().for_each(|step| router.take_written(step));
        }
        if !path.is_empty() {
            router.follow_links();
        }
        router
    }

    /// Goes on into the lists that the path ends on, as if it ended in `[..][..]`, until it has gone
    /// into `lists` of them in all or only numbers are left. A path that has no range and ends on a list
    /// goes into that one in any case.
    pub fn enter_lists(mut self, lists: usize) -> Self {
        if self.route.levels.is_empty() && matches!(self.place().ty().kind(), TypeKind::List(_)) {
            self.enter_each_element();
        }
        while self.route.levels.len() < lists && self.place().ty().reaches(TypeFlags::LINKED) {
            self.follow_links();
            match self.place().ty().kind() {
                TypeKind::List(_) | TypeKind::Array(..) => self.enter_each_element(),
                _ => break,
            }
        }
        self
    }

    pub fn finish(mut self) -> Route {
        self.level.pitch = self.pitch();
        self.route.levels.push(self.level);
        self.route
    }

    /// Takes a step as `at![]` wrote it.
    fn take_written(&mut self, written: Step) {
        self.origin = written;
        self.follow_links();
        let step = match written {
            Step::Field(name) => Step::Field(self.position_of(name)),
            Step::Index(index) => Step::Index(saturate(index)),
            Step::Range(span) => Step::Range(Bounds::of(span)),
        };
        self.level.can_fail |= match step {
            Step::Field(_) => false,
            Step::Index(_) => true,
            Step::Range(bounds) => !bounds.fits_every_list(),
        };
        self.level.path.push(step);
        self.take(step);
    }

    /// The position of a field of the place. rustc has checked that it is there.
    fn position_of(&self, name: &str) -> usize {
        let TypeKind::Record(record) = self.level.place.ty().kind() else { return 0 };
        record.fields.iter().position(|field| field.rust == name).unwrap_or(0)
    }

    /// Ends the level on a list, and starts the next.
    fn enter_each_element(&mut self) {
        self.open_list();
        self.level.pitch = self.pitch();
        let mut element = self.level.place.clone();
        element.is_list = false;
        let level = std::mem::replace(&mut self.level, Level::starting_at(element));
        self.route.levels.push(level);
    }
}

impl Navigator for Router<'_> {
    type Word = u32;

    fn place(&mut self) -> &mut Place {
        &mut self.level.place
    }

    fn base(&mut self) -> u32 {
        self.tables.regions[self.level.place.table_id()].base.0
    }

    fn pitch(&mut self) -> u32 {
        self.tables.regions[self.level.place.table_id()].pitch()
    }

    fn push(&mut self, step: AddressStep) {
        let place = &self.level.place;
        let is_uniform = match step {
            AddressStep::Link => false,
            AddressStep::List { .. } => (self.has_uniform_rows)(place.table_id()),
            _ => true,
        };
        let is_inner = !self.route.levels.is_empty();
        self.route.may_repeat |= is_inner && step.loads() && place.layout.shared;
        self.level.steps.push(RouteStep { step, origin: self.origin, is_uniform });
    }
}
