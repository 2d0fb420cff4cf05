//! `at![]`: the steps of a path, and a closure that is never run, for rustc to check them by.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::token::Bracket;
use syn::{Expr, ExprRange, Index, LitFloat, Member, RangeLimits, Token, bracketed};

use crate::parse::rust_name;

pub struct Path {
    /// The `$crate` of `usm-core`.
    library: TokenTree,
    steps: Vec<Step>,
}

enum Step {
    Field(Member),
    Index(Span, Box<Expr>),
    Range(Span, ExprRange, Option<Box<Expr>>),
}

impl Parse for Path {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let library = input.parse()?;
        input.parse::<Token![;]>()?;
        let mut steps = Vec::new();
        while !input.is_empty() {
            if input.peek(Bracket) {
                steps.push(bracket(input)?);
                continue;
            }
            if !steps.is_empty() {
                let stray = input.error("expected `.field` or `[..]`");
                input.parse::<Token![.]>().map_err(|_| stray)?;
            }
            let expected = input.error("expected the name or number of a field");
            steps.extend(fields(input).ok_or(expected)?.into_iter().map(Step::Field));
        }
        Ok(Self { library, steps })
    }
}

/// One field, or the two of `0.1`, which is one token.
fn fields(input: ParseStream<'_>) -> Option<Vec<Member>> {
    if !input.peek(LitFloat) {
        return Some(vec![input.parse().ok()?]);
    }
    let pair: LitFloat = input.parse().ok()?;
    let position = |digits: &str| {
        Some(Member::Unnamed(Index { index: digits.parse().ok()?, span: pair.span() }))
    };
    pair.to_string().split('.').map(position).collect()
}

fn bracket(input: ParseStream<'_>) -> syn::Result<Step> {
    let inner;
    let span = bracketed!(inner in input).span.join();
    if inner.is_empty() {
        return Err(syn::Error::new(span, "expected an index or a range; `[..]` is every element"));
    }
    let mut selector: Expr = inner.parse()?;
    while let Expr::Group(group) = selector {
        selector = *group.expr;
    }
    let step = inner.parse::<Option<Token![;]>>()?.map(|_| inner.parse()).transpose()?;
    if !inner.is_empty() {
        return Err(inner.error("each bracket goes one list down: write `[row][column]`"));
    }
    match (selector, step) {
        (Expr::Range(range), step) => Ok(Step::Range(span, range, step)),
        (index, None) => Ok(Step::Index(span, Box::new(index))),
        (_, Some(step)) => Err(syn::Error::new_spanned(step, "only a range can have a step")),
    }
}

impl Path {
    pub fn expand(&self) -> TokenStream {
        let library = &self.library;
        let private = quote!(#library::__private);
        let steps = self.steps.iter().map(|step| step.value(&private));
        let mut probe = quote!(__root);
        for step in &self.steps {
            probe = step.probe(&probe, &private);
        }
        for _ in self.steps.iter().filter(|step| matches!(step, Step::Range(..))) {
            probe = quote!(#private::probe::list(#probe));
        }
        quote!(#private::path(&[#(#steps),*], |__root| #probe))
    }
}

impl Step {
    fn value(&self, private: &TokenStream) -> TokenStream {
        match self {
            Self::Field(member) => {
                let name = rust_name(member);
                quote!(#private::Step::Field(#name))
            }
            Self::Index(_, index) => quote!(#private::Step::Index(#index)),
            Self::Range(_, range, step) => {
                let start = range.start.as_ref().map_or(quote!(0), |start| quote!(#start));
                let end = match (&range.end, range.limits) {
                    (None, _) => quote!(None),
                    (Some(end), RangeLimits::HalfOpen(_)) => quote!(Some(#end)),
                    (Some(last), RangeLimits::Closed(_)) => {
                        quote!(Some(::core::primitive::usize::saturating_add(#last, 1)))
                    }
                };
                let step = step.as_ref().map_or(quote!(1), |step| quote!(#step));
                let fields = quote!(start: #start, end: ::core::option::Option::#end, step: #step);
                quote!(#private::Step::Range(#private::Span { #fields }))
            }
        }
    }

    /// The probe of what this step selects in `whole`, with its errors on the step's own tokens.
    fn probe(&self, whole: &TokenStream, private: &TokenStream) -> TokenStream {
        let (span, part) = match self {
            Self::Field(member) => {
                let span = syn::spanned::Spanned::span(member);
                (span, quote_spanned!(span=> #private::probe::fields(#whole).#member))
            }
            Self::Index(span, _) | Self::Range(span, ..) => {
                (*span, quote!(#private::probe::element(#whole)))
            }
        };
        quote_spanned!(span=> #private::probe::seen(#part))
    }
}
