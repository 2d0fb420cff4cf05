//! The bounds of the generated impls.
//!
//! Bounds go on type parameters, since one on a field's type overflows if the type contains itself.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Generics, Ident, Type};

use crate::parse::{Field, Model, OptionKind, written_bounds};

/// The type parameters and their associated types that these fields need to be able to travel.
pub fn travelling<'a>(
    model: &Model<'_>,
    fields: impl Iterator<Item = &'a Field<'a>>,
) -> Vec<TokenStream> {
    let sent = fields.filter_map(|field| match field.form() {
        Some(OptionKind::Skip | OptionKind::With(_)) => None,
        Some(OptionKind::Via(other)) => Some(&**other),
        _ => Some(&field.syntax.ty),
    });
    let sent = sent.filter(|ty| !is_phantom(ty));
    let mut all: Vec<_> = sent.flat_map(|ty| uses(ty, &model.input.generics)).collect();
    all.sort_by_cached_key(ToString::to_string);
    all.dedup_by_key(|tokens| tokens.to_string());
    all
}

/// The fields whose bounds the derive infers: those with no `bound`, on themselves or on their type.
pub fn inferred<'m>(model: &'m Model<'_>) -> impl Iterator<Item = &'m Field<'m>> {
    model
        .fields()
        .filter(|field| written_bounds(&model.options).or(written_bounds(&field.options)).is_none())
}

/// The `where` clause of the impls. It ends in a comma.
pub fn bounds(model: &Model<'_>, private: &TokenStream) -> TokenStream {
    let generics = &model.input.generics;
    let own = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let options = model.fields().map(|field| &field.options).chain([&model.options]);
    let written = options.filter_map(|options| written_bounds(options)).flatten();
    let travelling = travelling(model, inferred(model));
    let from_options = inferred(model).map(|field| option_bounds(field, generics, private));
    quote!(where #(#own,)* #(#written,)* #(#travelling: #private::DeviceDeep,)* #(#from_options)*)
}

/// The bounds that a field's options need, if its type depends on a generic parameter.
fn option_bounds(field: &Field<'_>, generics: &Generics, private: &TokenStream) -> TokenStream {
    let ty = &field.syntax.ty;
    let is_generic = |ty| !uses(ty, generics).is_empty() || generics.const_params().count() > 0;
    match field.form() {
        Some(OptionKind::Skip) if is_generic(ty) => quote!(#ty: ::core::default::Default,),
        Some(OptionKind::Via(other)) if is_generic(ty) || is_generic(other) => quote! {
            #ty: ::core::clone::Clone + ::core::convert::Into<#other> + ::core::convert::From<#other>,
        },
        Some(OptionKind::With(converter)) if is_generic(ty) || is_generic(converter) => {
            let atomic = field
                .is_atomic()
                .then(|| quote!(#private::With<#ty, #converter>: #private::Atomic,));
            quote! {
                #ty: ::core::marker::Send + ::core::marker::Sync,
                #converter: #private::Convert<#ty>,
                #atomic
            }
        }
        None if field.is_atomic() && is_generic(ty) => quote!(#ty: #private::Atomic,),
        _ => TokenStream::new(),
    }
}

fn is_phantom(ty: &Type) -> bool {
    match ty {
        Type::Group(group) => is_phantom(&group.elem),
        Type::Path(ty) => ty.path.segments.last().is_some_and(|last| last.ident == "PhantomData"),
        _ => false,
    }
}

/// Whether `ty` may depend on a lifetime or type parameter. `Self` and macros can hide one.
pub fn may_name_parameter(ty: &Type, generics: &Generics) -> bool {
    fn search(tokens: TokenStream, names: &[Ident]) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => search(group.stream(), names),
            TokenTree::Ident(word) => word == "Self" || names.contains(&word.unraw()),
            TokenTree::Punct(mark) => mark.as_char() == '!',
            TokenTree::Literal(_) => false,
        })
    }
    let lifetimes = generics.lifetimes().map(|parameter| parameter.lifetime.ident.unraw());
    let types = generics.type_params().map(|parameter| parameter.ident.unraw());
    let names: Vec<_> = lifetimes.chain(types).collect();
    !names.is_empty() && search(ty.to_token_stream(), &names)
}

/// Each `T` and `T::Item` in `ty`.
fn uses(ty: &Type, generics: &Generics) -> Vec<TokenStream> {
    fn search(tokens: TokenStream, generics: &Generics, found: &mut Vec<TokenStream>) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is_colon =
            |token: &TokenTree| matches!(token, TokenTree::Punct(p) if p.as_char() == ':');
        for (n, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) => search(group.stream(), generics, found),
                TokenTree::Ident(_) if tokens[..n].last().is_some_and(is_colon) => {}
                TokenTree::Ident(name) if generics.type_params().any(|p| p.ident == *name) => {
                    match &tokens[n + 1..] {
                        [colon, _, item, ..] if is_colon(colon) => found.push(quote!(#name::#item)),
                        [TokenTree::Ident(word), ..] if word == "as" => {}
                        _ => found.push(quote!(#name)),
                    }
                }
                _ => {}
            }
        }
    }
    let mut found = Vec::new();
    search(ty.to_token_stream(), generics, &mut found);
    found
}

/// `tokens` with the type's name in place of `Self`, for use outside its impls.
pub fn without_self(tokens: TokenStream, name: &Ident, generics: &Generics) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(word) if word == "Self" => {
            let (_, arguments, _) = generics.split_for_impl();
            let arguments = arguments.as_turbofish();
            quote!(#name #arguments)
        }
        TokenTree::Group(old) => {
            let mut new = Group::new(old.delimiter(), without_self(old.stream(), name, generics));
            new.set_span(old.span());
            new.into_token_stream()
        }
        other => other.into(),
    };
    tokens.into_iter().map(replace).collect()
}
