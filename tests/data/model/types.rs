//! What the model knows of a Rust type: its parts, and the way between its values and nodes.

use std::any::{Any, TypeId, type_name};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use usm_core::DeviceDeep;

use super::calls::Calls;
use super::node::Node;

/// A type, as a part of boxes of `R`.
pub struct Type<R> {
    pub name: &'static str,
    pub kind: Kind<R>,
    pub calls: Calls<R>,
}

pub type Lazy<R> = fn() -> Type<R>;

pub enum Kind<R> {
    Number(&'static Number),
    List {
        element: Lazy<R>,
        len: Option<usize>,
        is_text: bool,
    },
    Record(Form, Vec<Variant<R>>),
    /// A pointer or a cell, which paths and kernels see through.
    Wrapper {
        inner: Lazy<R>,
        is_shared: bool,
    },
    /// A `Weak` that leads to the enclosing value's parent.
    BackLink(Lazy<R>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Struct,
    Enum,
    Option,
}

pub struct Variant<R> {
    pub name: &'static str,
    pub fields: Vec<(&'static str, Lazy<R>)>,
}

/// A kind of number. The model holds one as the `u32` that a kernel would make of it.
pub struct Number {
    pub wgsl: &'static str,
    /// What is left of a `u32` that is stored.
    pub narrow: fn(u32) -> u32,
    /// The WGSL that makes one from `bits`.
    pub from_bits: &'static str,
}

const ASCII: Number = Number { wgsl: "u32", narrow: |bits| bits % 128, from_bits: "bits % 128u" };

/// The shared values that have been met.
#[derive(Default)]
pub struct Memo {
    /// A weak pointer for each node that has been built.
    built: HashMap<(usize, TypeId), Box<dyn Any>>,
    observed: HashMap<usize, Node>,
    /// How many `skip` fields were seen to have lost the value that they were built with.
    pub lost_notes: usize,
}

impl Memo {
    fn weak<W: Clone + 'static>(&self, node: &Node) -> Option<W> {
        self.built.get(&(node.id(), TypeId::of::<W>()))?.downcast_ref().cloned()
    }
}

pub trait Model: DeviceDeep + 'static {
    /// What a path that ends here selects.
    type Target: Model;
    fn with_target<X>(&self, call: impl FnOnce(&Self::Target) -> X) -> X;
    fn kind<R: DeviceDeep>() -> Kind<R>;
    fn build(node: &Node, memo: &mut Memo) -> Self;
    fn observe(&self, memo: &mut Memo) -> Node;

    fn ty<R: DeviceDeep>() -> Type<R> {
        Type { name: type_name::<Self>(), kind: Self::kind(), calls: Calls::of::<Self>() }
    }
}

macro_rules! is_own_target {
    () => {
        type Target = Self;

        fn with_target<X>(&self, call: impl FnOnce(&Self) -> X) -> X {
            call(self)
        }
    };
}

macro_rules! numbers {
    ($($ty:ident as $wgsl:literal: $from_bits:literal, $from:expr;)*) => {$(
        const _: () = {
            const FROM: fn(u32) -> $ty = $from;
            const KIND: Number =
                Number { wgsl: $wgsl, narrow: |bits| FROM(bits) as u32, from_bits: $from_bits };

            impl Model for $ty {
                is_own_target!();

                fn kind<R>() -> Kind<R> {
                    Kind::Number(&KIND)
                }

                fn build(node: &Node, _: &mut Memo) -> Self {
                    FROM(node.bits())
                }

                fn observe(&self, _: &mut Memo) -> Node {
                    Node::number(&KIND, *self as u32)
                }
            }
        };
    )*};
}

numbers! {
    u8 as "u32": "bits", |bits| bits as u8;
    i8 as "i32": "i32(bits)", |bits| bits as i8;
    u16 as "u32": "bits", |bits| bits as u16;
    i16 as "i32": "i32(bits)", |bits| bits as i16;
    u32 as "u32": "bits", |bits| bits;
    usize as "u32": "bits", |bits| bits as usize;
    bool as "bool": "bits % 2u == 1u", |bits| bits % 2 == 1;
    f32 as "f32": "f32(bits % 100000u)", |bits| (bits % 100_000) as f32;
}

impl Model for String {
    is_own_target!();

    fn kind<R: DeviceDeep>() -> Kind<R> {
        let element = || Type { kind: Kind::Number(&ASCII), ..u8::ty() };
        Kind::List { element, len: None, is_text: true }
    }

    fn build(node: &Node, _: &mut Memo) -> Self {
        node.parts().iter().map(|byte| char::from(byte.bits() as u8)).collect()
    }

    fn observe(&self, _: &mut Memo) -> Node {
        Node::of(0, self.bytes().map(|byte| Node::number(&ASCII, byte.into())).collect())
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $ty:ty: $len:expr;)*) => {$(
        impl<T: Model, $($generics)*> Model for $ty {
            is_own_target!();

            fn kind<R: DeviceDeep>() -> Kind<R> {
                Kind::List { element: T::ty, len: $len, is_text: false }
            }

            fn build(node: &Node, memo: &mut Memo) -> Self {
                let mut items = Vec::new();
                for part in node.parts() {
                    items.push(T::build(&part, memo));
                }
                Self::try_from(items).ok().unwrap()
            }

            fn observe(&self, memo: &mut Memo) -> Node {
                let mut parts = Vec::new();
                for item in self.iter() {
                    parts.push(item.observe(memo));
                }
                Node::of(0, parts)
            }
        }
    )*};
}

lists! {
    [] Vec<T>: None;
    [] Box<[T]>: None;
    [const N: usize] [T; N]: Some(N);
}

impl<T: Model> Model for Option<T> {
    is_own_target!();

    fn kind<R: DeviceDeep>() -> Kind<R> {
        let variant = |fields| Variant { name: "", fields };
        Kind::Record(Form::Option, vec![variant(vec![]), variant(vec![("value", T::ty as _)])])
    }

    fn build(node: &Node, memo: &mut Memo) -> Self {
        node.parts().first().map(|value| T::build(value, memo))
    }

    fn observe(&self, memo: &mut Memo) -> Node {
        Node::of(self.is_some().into(), self.iter().map(|value| value.observe(memo)).collect())
    }
}

macro_rules! tuple {
    ($($n:tt $T:ident),*) => {
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple has no fields")]
        impl<$($T: Model),*> Model for ($($T,)*) {
            is_own_target!();

            fn kind<R: DeviceDeep>() -> Kind<R> {
                let fields = vec![$((stringify!($n), $T::ty as _)),*];
                Kind::Record(Form::Struct, vec![Variant { name: "", fields }])
            }

            fn build(node: &Node, memo: &mut Memo) -> Self {
                ($($T::build(&node.parts()[$n], memo),)*)
            }

            fn observe(&self, memo: &mut Memo) -> Node {
                Node::of(0, vec![$(self.$n.observe(memo)),*])
            }
        }
    };
}

tuple!();
tuple!(0 A, 1 B);

/// `$inner` is the contents of `$this`.
macro_rules! wrapper {
    ($is_shared:literal, |$this:ident| $inner:expr) => {
        type Target = T::Target;

        fn with_target<X>(&self, call: impl FnOnce(&T::Target) -> X) -> X {
            let $this = self;
            T::with_target(&$inner, call)
        }

        fn kind<R: DeviceDeep>() -> Kind<R> {
            Kind::Wrapper { inner: T::ty, is_shared: $is_shared }
        }
    };
}

macro_rules! owners {
    ($($owner:ident $(where T: $bound:ident)?: |$this:ident| $inner:expr;)*) => {$(
        impl<T: Model $(+ $bound)?> Model for $owner<T> {
            wrapper!(false, |$this| $inner);

            fn build(node: &Node, memo: &mut Memo) -> Self {
                Self::new(T::build(node, memo))
            }

            fn observe(&self, memo: &mut Memo) -> Node {
                let $this = self;
                T::observe(&$inner, memo)
            }
        }
    )*};
}

owners! {
    Box: |this| this;
    RefCell: |this| this.borrow();
    Cell where T: Copy: |this| this.get();
}

macro_rules! sharers {
    ($($strong:ident, $weak:ty;)*) => {$(
        impl<T: Model> Model for $strong<T> {
            wrapper!(true, |this| this);

            fn build(node: &Node, memo: &mut Memo) -> Self {
                let built = memo.weak::<$weak>(node).and_then(|weak| weak.upgrade());
                built.unwrap_or_else(|| {
                    Self::new_cyclic(|weak| {
                        memo.built.insert((node.id(), TypeId::of::<$weak>()), Box::new(weak.clone()));
                        T::build(node, memo)
                    })
                })
            }

            fn observe(&self, memo: &mut Memo) -> Node {
                let address = Self::as_ptr(self).addr();
                if !memo.observed.contains_key(&address) {
                    let node = Node::default();
                    memo.observed.insert(address, node.clone());
                    node.0.swap(&T::observe(self, memo).0);
                }
                memo.observed[&address].clone()
            }
        }
    )*};
}

sharers! {
    Rc, Weak<T>;
    Arc, std::sync::Weak<T>;
}

impl<T: Model> Model for Weak<T> {
    is_own_target!();

    fn kind<R: DeviceDeep>() -> Kind<R> {
        Kind::BackLink(T::ty)
    }

    fn build(node: &Node, memo: &mut Memo) -> Self {
        node.parts().first().and_then(|target| memo.weak(target)).unwrap_or_default()
    }

    fn observe(&self, memo: &mut Memo) -> Node {
        let node = self.upgrade().observe(memo);
        node.0.borrow_mut().is_back_link = true;
        node
    }
}

/// Defines a struct and its model. It also gets a `skip` field, which write-backs must keep.
macro_rules! structure {
    ($name:ident $(<$T:ident>)? { $($field:ident: $ty:ty),* }) => {
        #[derive(usm_core::DeviceDeep)]
        struct $name $(<$T>)? {
            $($field: $ty,)*
            #[deep(skip)]
            has_note: bool,
        }

        impl $(<$T: Model>)? Model for $name $(<$T>)? {
            is_own_target!();

            fn kind<R: usm_core::DeviceDeep>() -> Kind<R> {
                let fields = vec![$((stringify!($field), <$ty>::ty as fn() -> Type<R>)),*];
                Kind::Record(Form::Struct, vec![Variant { name: "", fields }])
            }

            fn build(node: &Node, memo: &mut Memo) -> Self {
                let mut parts = node.parts().into_iter();
                Self { $($field: Model::build(&parts.next().unwrap(), memo),)* has_note: true }
            }

            fn observe(&self, memo: &mut Memo) -> Node {
                memo.lost_notes += usize::from(!self.has_note);
                Node::of(0, vec![$(self.$field.observe(memo)),*])
            }
        }
    };
}

/// Defines an enum of two variants and its model. The first must not be recursive.
macro_rules! enumeration {
    ($name:ident $(<$($T:ident),*>)? { $($variant:ident { $($field:ident: $ty:ty),* }),* }) => {
        #[derive(usm_core::DeviceDeep)]
        enum $name $(<$($T),*>)? {
            $($variant { $($field: $ty),* },)*
        }

        impl $(<$($T: Model),*>)? Model for $name $(<$($T),*>)? {
            is_own_target!();

            fn kind<R: usm_core::DeviceDeep>() -> Kind<R> {
                Kind::Record(Form::Enum, vec![$(Variant {
                    name: stringify!($variant),
                    fields: vec![$((stringify!($field), <$ty>::ty as fn() -> Type<R>)),*],
                }),*])
            }

            fn build(node: &Node, memo: &mut Memo) -> Self {
                let (mut parts, mut tags) = (node.parts().into_iter(), 0..);
                $(if tags.next() == Some(node.tag()) {
                    return Self::$variant { $($field: Model::build(&parts.next().unwrap(), memo)),* };
                })*
                unreachable!("the tag is a variant's")
            }

            fn observe(&self, memo: &mut Memo) -> Node {
                let mut tags = 0..;
                $(if let (Some(tag), Self::$variant { $($field),* }) = (tags.next(), self) {
                    return Node::of(tag, vec![$($field.observe(memo)),*]);
                })*
                unreachable!("the value is a variant")
            }
        }
    };
}
