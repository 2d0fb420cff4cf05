//! From the syntax of a type to a model of it.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Data, DeriveInput, Fields, Ident, LitStr, Member, Path, Token, Type, WherePredicate,
    parenthesized,
};

use crate::Errors;

pub struct Model<'a> {
    pub input: &'a DeriveInput,
    pub options: Vec<DeepOption>,
    /// A struct is one variant with no name.
    pub variants: Vec<Variant<'a>>,
}

pub struct Variant<'a> {
    pub ident: Option<&'a Ident>,
    pub options: Vec<DeepOption>,
    pub fields: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub member: Member,
    pub syntax: &'a syn::Field,
    pub options: Vec<DeepOption>,
}

/// One item of a `#[deep(..)]`.
pub struct DeepOption {
    pub tokens: TokenStream,
    pub kind: OptionKind,
}

pub enum OptionKind {
    Atomic,
    Skip,
    Rename(LitStr),
    Via(Box<Type>),
    With(Box<Type>),
    Len(Member),
    Nullable,
    Transparent,
    Crate(Path),
    Bound(Vec<WherePredicate>),
}

impl OptionKind {
    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Atomic => "atomic",
            Self::Skip => "skip",
            Self::Rename(_) => "rename",
            Self::Via(_) => "via",
            Self::With(_) => "with",
            Self::Crate(_) => "crate",
            Self::Bound(_) => "bound",
            Self::Len(_) => "unsafe(len = ..)",
            Self::Nullable => "unsafe(nullable)",
            Self::Transparent => "transparent",
        }
    }

    /// Whether it decides the form in which a field travels. A field can have only one such option.
    pub fn is_form(&self) -> bool {
        !matches!(
            self,
            Self::Atomic | Self::Rename(_) | Self::Transparent | Self::Crate(_) | Self::Bound(_)
        )
    }
}

fn renamed(options: &[DeepOption]) -> Option<String> {
    options.iter().find_map(|option| match &option.kind {
        OptionKind::Rename(name) => Some(name.value()),
        _ => None,
    })
}

/// The bounds that the user wrote, in place of those that the derive would infer.
pub fn written_bounds(options: &[DeepOption]) -> Option<&[WherePredicate]> {
    options.iter().find_map(|option| match &option.kind {
        OptionKind::Bound(predicates) => Some(&predicates[..]),
        _ => None,
    })
}

impl Model<'_> {
    /// The path of `usm-core`, if the user gave one.
    pub fn crate_path(&self) -> Option<&Path> {
        self.options.iter().find_map(|option| match &option.kind {
            OptionKind::Crate(path) => Some(path),
            _ => None,
        })
    }

    pub fn is_enum(&self) -> bool {
        matches!(self.input.data, Data::Enum(_))
    }

    pub fn is_transparent(&self) -> bool {
        self.options.iter().any(|option| matches!(option.kind, OptionKind::Transparent))
    }

    /// The name in kernels.
    pub fn name(&self) -> String {
        renamed(&self.options).unwrap_or_else(|| self.input.ident.unraw().to_string())
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field<'_>> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }
}

impl<'a> Variant<'a> {
    pub fn travelling(&self) -> impl Iterator<Item = &Field<'a>> {
        self.fields.iter().filter(|field| !field.is_skipped())
    }

    /// `Self`, or `Self::Name`.
    pub fn constructor(&self) -> TokenStream {
        let name = self.ident.iter();
        quote!(Self #(::#name)*)
    }

    pub fn position(&self, member: &Member) -> Option<usize> {
        self.fields.iter().position(|field| field.rust_name() == rust_name(member))
    }

    /// Whether `field` holds the count of a C array.
    pub fn is_count(&self, field: &Field<'_>) -> bool {
        let counts = |len| rust_name(len) == field.rust_name();
        self.fields
            .iter()
            .any(|array| matches!(array.form(), Some(OptionKind::Len(len)) if counts(len)))
    }
}

impl Field<'_> {
    fn kinds(&self) -> impl Iterator<Item = &OptionKind> {
        self.options.iter().map(|option| &option.kind)
    }

    /// The option that decides the form in which it travels. `None` if it travels as its own type.
    pub fn form(&self) -> Option<&OptionKind> {
        self.kinds().find(|kind| kind.is_form())
    }

    pub fn is_skipped(&self) -> bool {
        matches!(self.form(), Some(OptionKind::Skip))
    }

    pub fn is_atomic(&self) -> bool {
        self.kinds().any(|kind| matches!(kind, OptionKind::Atomic))
    }

    pub fn rust_name(&self) -> String {
        rust_name(&self.member)
    }

    /// The name in kernels.
    pub fn name(&self) -> String {
        renamed(&self.options).unwrap_or_else(|| match &self.member {
            Member::Named(_) => self.rust_name(),
            Member::Unnamed(position) => format!("_{}", position.index),
        })
    }
}

pub fn rust_name(member: &Member) -> String {
    match member {
        Member::Named(ident) => ident.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

pub fn model<'a>(input: &'a DeriveInput, errors: &mut Errors) -> Model<'a> {
    let options = options(&input.attrs, errors);
    let variants = match &input.data {
        Data::Struct(data) => vec![variant(None, &[], &data.fields, errors)],
        Data::Enum(data) => {
            let each = |v: &'a syn::Variant| variant(Some(&v.ident), &v.attrs, &v.fields, errors);
            data.variants.iter().map(each).collect()
        }
        Data::Union(_) => Vec::new(),
    };
    Model { input, options, variants }
}

fn variant<'a>(
    ident: Option<&'a Ident>,
    attributes: &[Attribute],
    fields: &'a Fields,
    errors: &mut Errors,
) -> Variant<'a> {
    let own = options(attributes, errors);
    let field = |(syntax, member): (&'a syn::Field, Member)| Field {
        member,
        syntax,
        options: options(&syntax.attrs, errors),
    };
    Variant {
        ident,
        options: own,
        fields: fields.iter().zip(fields.members()).map(field).collect(),
    }
}

fn options(attributes: &[Attribute], errors: &mut Errors) -> Vec<DeepOption> {
    let mut options = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("deep")) {
        let Ok(list) = attribute.meta.require_list() else {
            errors.on(attribute, "expected options in parentheses, as in `#[deep(skip)]`");
            continue;
        };
        for tokens in items(list.tokens.clone()) {
            match option_kind.parse2(tokens.clone()) {
                Ok(kind) => options.push(DeepOption { tokens, kind }),
                Err(error) => errors.push(error),
            }
        }
    }
    options
}

/// Splits at the commas outside angle brackets, so that one bad item does not hide the next.
fn items(tokens: TokenStream) -> impl Iterator<Item = TokenStream> {
    let mut items = Vec::new();
    let mut item = TokenStream::new();
    let mut depth = 0u32;
    for token in tokens {
        match &token {
            TokenTree::Punct(punct) if punct.as_char() == ',' && depth == 0 => {
                items.push(std::mem::take(&mut item));
                continue;
            }
            TokenTree::Punct(punct) if punct.as_char() == '<' => depth += 1,
            TokenTree::Punct(punct) if punct.as_char() == '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        token.to_tokens(&mut item);
    }
    items.into_iter().chain([item]).filter(|item| !item.is_empty())
}

fn option_kind(input: ParseStream<'_>) -> syn::Result<OptionKind> {
    const POINTER: &str = "expected `unsafe(len = field)` or `unsafe(nullable)`";
    let word = Ident::parse_any(input)?;
    let expected = |message: &str| syn::Error::new(word.span(), message);
    match word.to_string().as_str() {
        "atomic" => Ok(OptionKind::Atomic),
        "skip" => Ok(OptionKind::Skip),
        "transparent" => Ok(OptionKind::Transparent),
        "rename" => value(input, expected("expected `rename = \"name\"`")).map(OptionKind::Rename),
        "via" => value(input, expected("expected `via = Type`")).map(OptionKind::Via),
        "with" => {
            value(input, expected("expected `with = Type`, with no quotes")).map(OptionKind::With)
        }
        "crate" => {
            let expected = expected("expected `crate = path`");
            let path = if input.peek2(LitStr) {
                value::<LitStr>(input, expected)?.parse()
            } else {
                value(input, expected)
            };
            path.map(OptionKind::Crate)
        }
        "bound" => {
            let text: LitStr = value(input, expected("expected `bound = \"T: Trait\"`"))?;
            let predicates = text.parse_with(Punctuated::<_, Token![,]>::parse_terminated)?;
            Ok(OptionKind::Bound(predicates.into_iter().collect()))
        }
        "unsafe" if input.peek(syn::token::Paren) => {
            let inner;
            parenthesized!(inner in input);
            let kind = match inner.parse::<Ident>() {
                Ok(word) if word == "len" => value(&inner, expected(POINTER)).map(OptionKind::Len),
                Ok(word) if word == "nullable" => Ok(OptionKind::Nullable),
                _ => Err(expected(POINTER)),
            };
            kind.and_then(|kind| inner.is_empty().then_some(kind).ok_or(expected(POINTER)))
        }
        "unsafe" | "len" | "nullable" => Err(expected(POINTER)),
        _ => Err(expected(
            "unknown option; expected `atomic`, `skip`, `transparent`, `rename = \"name\"`, \
             `with = Type`, `via = Type`, `crate = path`, `bound = \"..\"`, `unsafe(len = field)` or `unsafe(nullable)`",
        )),
    }
}

/// The value after an `=`.
fn value<T: syn::parse::Parse>(input: ParseStream<'_>, expected: syn::Error) -> syn::Result<T> {
    input.parse::<Token![=]>().and_then(|_| input.parse()).map_err(|_| expected)
}
