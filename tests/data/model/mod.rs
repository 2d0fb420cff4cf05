//! Random types, each put through a long random sequence of calls beside a host model.
//!
//! `generate.rs` writes the types. [`node`] is the model of a value, [`types`] describes a type to it,
//! [`calls`] makes the typed calls, [`probe`] and [`editor`] write kernels, and [`sequence`] draws the steps.
#![allow(clippy::type_complexity, clippy::vec_box, reason = "the types are random")]

mod calls;
mod editor;
mod node;
mod probe;
mod sequence;
#[macro_use]
mod types;

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use crate::support::Outcome;
use calls::churn;
use node::Node;
use sequence::check;
use types::{Form, Kind, Memo, Model, Type, Variant};

// Kernels spell `Three<f32>` and `Three<Box<f32>>` alike, though one holds a vector and one a list.
structure!(Three<T> { v: [T; 3] });
structure!(Chain { next: Option<Box<Chain>>, value: u32 });
enumeration!(Either<A, B> { Left { a: A }, Right { mark: u8, b: B } });

include!(concat!(env!("OUT_DIR"), "/random_types.rs"));

#[test]
fn replacing_narrow_lists_in_turn_keeps_the_size_bounded() -> Outcome {
    churn::<String>(2)?;
    churn::<(Vec<u16>, Box<bool>)>(2)
}

#[test]
fn replacing_recursive_or_shared_values_in_turn_keeps_the_size_bounded() -> Outcome {
    churn::<Chain>(2)?;
    churn::<Vec<std::sync::Arc<String>>>(3)
}
