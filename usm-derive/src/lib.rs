//! The macros of usm. Depend on `usm-core`, which re-exports and documents them.
//!
//! The derive has three stages: `parse` turns the syntax into a small model, `check` reports every
//! error that syntax alone shows, and `emit` writes the impls, with their bounds from `generics`.
//! `key` writes the one for keys of maps, and `at` holds the whole of `at![]`.

mod at;
mod check;
mod emit;
mod generics;
mod key;
mod parse;

use proc_macro::TokenStream;
use quote::ToTokens;

/// Lets a struct or an enum travel to the device.
#[proc_macro_derive(DeviceDeep, attributes(deep))]
pub fn derive_device_deep(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input as syn::DeriveInput);
    let mut errors = Errors::default();
    let model = parse::model(&input, &mut errors);
    check::model(&model, &mut errors);
    match errors.0 {
        Some(error) => error.into_compile_error().into(),
        None => emit::model(&model).into(),
    }
}

/// What `usm_core::at!` expands to, with the path of that crate and a `;` in front.
#[proc_macro]
pub fn at(input: TokenStream) -> TokenStream {
    syn::parse_macro_input!(input as at::Path).expand().into()
}

/// Every error found so far, so that one compile reports them all.
#[derive(Default)]
struct Errors(Option<syn::Error>);

impl Errors {
    fn push(&mut self, error: syn::Error) {
        match &mut self.0 {
            Some(earlier) => earlier.combine(error),
            None => self.0 = Some(error),
        }
    }

    fn on(&mut self, tokens: impl ToTokens, message: impl std::fmt::Display) {
        self.push(syn::Error::new_spanned(tokens, message));
    }
}
