//! The impl that lets a type be the key of a map or a set.
//!
//! A macro cannot tell whether the fields are integers, so the impl asks that of each field's type. With `for<..>`
//! in front, a bound that does not hold is no error: the impl then simply does not apply.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

use crate::parse::Model;

pub fn plain_key(model: &Model<'_>, bounds: &TokenStream, private: &TokenStream) -> TokenStream {
    let generics = &model.input.generics;
    // A key borrows nothing, and rustc cannot choose between two bounds that differ only in a lifetime.
    if generics.lifetimes().next().is_some() || model.fields().any(|field| field.form().is_some()) {
        return TokenStream::new();
    }
    let mut seen = HashSet::new();
    let types = model.fields().map(|field| &field.syntax.ty);
    let types = types.filter(|ty| seen.insert(ty.to_token_stream().to_string()));
    let arms = model.variants.iter().map(|variant| {
        let members: Vec<_> = variant.fields.iter().map(|field| &field.member).collect();
        let [own, other] = ["own", "other"].map(|side| {
            (0..members.len()).map(|n| format_ident!("__{side}{n}")).collect::<Vec<_>>()
        });
        let constructor = variant.constructor();
        quote! {
            (#constructor { #(#members: #own),* }, #constructor { #(#members: #other),* }) => {
                let __order = ::core::cmp::Ordering::Equal;
                #(let __order = __order.then_with(|| #private::PlainKey::deep_compare(#own, #other));)*
                __order
            }
        }
    });
    let name = &model.input.ident;
    let (parameters, arguments, _) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #parameters #private::PlainKey for #name #arguments #bounds #(for<'__any> #types: #private::PlainKey,)* {
            #[inline]
            fn deep_compare(&self, __other: &Self) -> ::core::cmp::Ordering {
                let __tag = <Self as #private::record::Record>::tag;
                match (self, __other) {
                    #(#arms)*
                    #[allow(unreachable_patterns)]
                    _ => ::core::cmp::Ord::cmp(&__tag(self), &__tag(__other)),
                }
            }
        }
    }
}
