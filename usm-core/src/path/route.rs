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
    /// For a path that starts at a list of addresses: the steps that it takes within that list. If they end on
    /// one address, the first level starts there.
    pub slot_steps: Vec<RouteStep>,
    /// Whether they end on a list, so that the first level has no steps of its own.
    pub gathers_elements: bool,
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
    /// Whether the path is still within a list of addresses.
    is_in_slots: bool,
}

impl<'a> Router<'a> {
    /// Follows `path`. `has_uniform_rows` says whether a table holds lists of one length that follow
    /// each other. The path starts at the root, or else at a list of the addresses of `gathered` elements, which
    /// comes with whether those may repeat.
    pub fn new(
        tables: &'a Tables,
        has_uniform_rows: &'a dyn Fn(TableId) -> bool,
        path: &ViewPath,
        gathered: Option<(&Place, bool)>,
    ) -> Self {
        let (start, may_repeat) = gathered.map_or_else(
            || (Place::row(tables.plan, SegmentId::ROOT), false),
            |(elements, may_repeat)| (elements.clone(), may_repeat),
        );
        let mut router = Self {
            tables,
            has_uniform_rows,
            route: Route {
                levels: Vec::new(),
                may_repeat,
                slot_steps: Vec::new(),
                gathers_elements: false,
            },
            level: Level::starting_at(start),
            is_in_slots: gathered.is_some(),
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
        let is_list = matches!(self.place().ty().kind(), TypeKind::List(_));
        if self.is_in_slots || self.route.levels.is_empty() && is_list {
            self.enter_each_element();
        }
        while self.route.levels.len() < lists && self.place().ty().reaches(TypeFlags::LINKED) {
            self.follow_links();
            match self.place().ty().kind() {
                TypeKind::List(_) | TypeKind::Array(..) => self.enter_each_element(),
                _ if self.place().ty().is(TypeFlags::GRID) => self.enter_each_element(),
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
            Step::Field(name) => self.step_to_field(name),
            Step::Index(index) => Step::Index(saturate(index)),
            Step::Range(span) => Step::Range(Bounds::of(span)),
        };
        if self.is_in_slots {
            return self.take_among_slots(step);
        }
        self.level.can_fail |= match step {
            Step::Field(_) => false,
            Step::Index(_) => matches!(written, Step::Index(_)),
            Step::Range(bounds) => !bounds.fits_every_list(),
        };
        self.level.path.push(step);
        self.take(step);
    }

    /// An address has a word to itself, whatever it is the address of.
    fn take_among_slots(&mut self, step: Step<usize, u32, Bounds>) {
        let step = match step {
            Step::Field(_) => return,
            Step::Range(bounds) => AddressStep::Range { bounds, is_narrow: false },
            Step::Index(index) => {
                (self.is_in_slots, self.level.place.is_list) = (false, false);
                AddressStep::Index { index, packing: None }
            }
        };
        self.route.slot_steps.push(RouteStep { step, origin: self.origin, is_uniform: true });
    }

    /// The step to a field of the place. rustc has checked that it is there.
    fn step_to_field(&self, name: &str) -> Step<usize, u32, Bounds> {
        let TypeKind::Record(record) = self.level.place.ty().kind() else {
            // A vector, a quaternion or a complex number, which is stored as an array.
            return Step::Index(match name {
                "x" | "i" | "re" => 0,
                "y" | "j" | "im" => 1,
                "z" | "k" => 2,
                _ => 3,
            });
        };
        Step::Field(record.fields.iter().position(|field| field.rust == name).unwrap_or(0))
    }

    /// Ends the level on a list, and starts the next.
    fn enter_each_element(&mut self) {
        self.route.gathers_elements |= std::mem::take(&mut self.is_in_slots);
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
