//! The errors that syntax alone shows. Types are left to rustc, since a macro sees only their
//! spelling.

use std::collections::HashSet;

use proc_macro2::TokenTree;
use syn::{Data, Type};

use crate::Errors;
use crate::parse::{DeepOption, Field, Model, OptionKind, Variant, rust_name};

pub fn model(model: &Model<'_>, errors: &mut Errors) {
    if let Data::Union(data) = &model.input.data {
        let message = "a union cannot travel, since nothing says which field it holds; use an enum";
        errors.on(data.union_token, message);
    }
    alignment(model, errors);
    options(&model.options, errors);
    model.options.iter().for_each(|option| type_option(option, model, errors));
    for variant in &model.variants {
        for option in &variant.options {
            errors.on(&option.tokens, "a variant takes no options; put them on its fields");
        }
        let mut names = HashSet::new();
        for each in &variant.fields {
            field(each, variant, errors);
            if !each.is_skipped() && !names.insert(each.name()) {
                let message = format!("another field is called `{}` in kernels", each.name());
                match &each.syntax.ident {
                    Some(ident) => errors.on(ident, message),
                    None => errors.on(&each.syntax.ty, message),
                }
            }
        }
    }
}

fn type_option(option: &DeepOption, model: &Model<'_>, errors: &mut Errors) {
    let message = match &option.kind {
        OptionKind::Rename(_) | OptionKind::Crate(_) | OptionKind::Bound(_) => return,
        OptionKind::Transparent => {
            let travelling = model.fields().filter(|field| !field.is_skipped()).count();
            if travelling == 1 && !model.is_enum() {
                return;
            }
            "`transparent` needs a struct with just one field that travels".into()
        }
        kind => format!("`{}` goes on a field, not on a type", kind.keyword()),
    };
    errors.on(&option.tokens, message);
}

fn alignment(model: &Model<'_>, errors: &mut Errors) {
    let reprs = model.input.attrs.iter().filter(|attribute| attribute.path().is_ident("repr"));
    let lists = reprs.filter_map(|attribute| attribute.meta.require_list().ok());
    for token in lists.flat_map(|list| list.tokens.clone()) {
        if matches!(&token, TokenTree::Ident(word) if word == "packed") {
            let message = "the fields of a packed struct cannot be borrowed; \
                           send it as another type, with `#[deep(with = C)]` where it is used";
            errors.on(token, message);
        }
    }
}

/// Checks the rules that apply to the options of a type and of a field alike.
fn options(options: &[DeepOption], errors: &mut Errors) {
    for (n, option) in options.iter().enumerate() {
        let keyword = option.kind.keyword();
        let mut earlier = options[..n].iter().map(|earlier| &earlier.kind);
        if earlier.clone().any(|earlier| earlier.keyword() == keyword) {
            errors.on(&option.tokens, format!("`{keyword}` is given twice"));
        } else if let Some(other) = earlier.find(|other| conflict(other, &option.kind)) {
            let other = other.keyword();
            errors.on(&option.tokens, format!("`{keyword}` cannot be used with `{other}`"));
        }
        if let OptionKind::Rename(name) = &option.kind
            && !is_identifier(&name.value())
        {
            errors.on(name, "a name in kernels must be an identifier");
        }
    }
}

fn conflict(a: &OptionKind, b: &OptionKind) -> bool {
    let has = |test: fn(&OptionKind) -> bool| test(a) || test(b);
    has(|it| matches!(it, OptionKind::Skip)) && !has(|it| matches!(it, OptionKind::Bound(_)))
        || a.is_form() && b.is_form()
}

fn is_identifier(name: &str) -> bool {
    let mut characters = name.chars();
    let starts = characters.next().is_some_and(|c| c == '_' || unicode_ident::is_xid_start(c));
    starts && name != "_" && characters.all(unicode_ident::is_xid_continue)
}

fn field(field: &Field<'_>, variant: &Variant<'_>, errors: &mut Errors) {
    options(&field.options, errors);
    for option in &field.options {
        match option.kind {
            OptionKind::Transparent => {
                errors.on(&option.tokens, "`transparent` goes on a struct, not on its field")
            }
            OptionKind::Crate(_) => {
                errors.on(&option.tokens, "`crate` goes on a type, not on its field")
            }
            _ => {}
        }
    }
    match field.form() {
        Some(OptionKind::Len(len)) => match variant.position(len).map(|n| &variant.fields[n]) {
            None => errors.on(len, format!("there is no field `{}` here", rust_name(len))),
            Some(count) if count.is_atomic() || count.form().is_some() && !count.is_skipped() => {
                errors.on(len, "the count must be a plain integer field");
            }
            Some(_) => {}
        },
        None if matches!(field.syntax.ty, Type::Ptr(_)) && !has_attribute(field) => errors.on(
            &field.syntax.ty,
            "a raw pointer needs `#[deep(unsafe(len = field))]` if it is an array, \
             `#[deep(unsafe(nullable))]` if it is a link, or `#[deep(skip)]`",
        ),
        _ => {}
    }
}

/// Whether options were given, even ones that could not be read.
fn has_attribute(field: &Field<'_>) -> bool {
    field.syntax.attrs.iter().any(|attribute| attribute.path().is_ident("deep"))
}
