//! From a checked model to its impls.
//!
//! The generated code only lists the fields. The passes over them are plain functions in
//! `usm-core`'s `host::record`, where they can be read and tested.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{GenericParam, Member};

use crate::parse::{Field, Model, OptionKind, Variant};
use crate::{generics, key};

pub fn model(model: &Model<'_>) -> TokenStream {
    let emitter = Emitter { model, private: private_module(model) };
    let private = &emitter.private;
    let name = &model.input.ident;
    let (parameters, arguments, _) = model.input.generics.split_for_impl();
    let bounds = generics::bounds(model, private);
    let (probe_struct, fields) = emitter.probe_struct();
    let record = emitter.record();
    let key = key::plain_key(model, &bounds, private);
    let description = emitter.description();
    let sent = model.variants.iter().flat_map(Variant::travelling).map(|f| emitter.sent_as(f));
    quote! {
        const _: () = {
            #probe_struct

            #[automatically_derived]
            impl #parameters #private::record::Record for #name #arguments #bounds {
                #record
            }

            #[automatically_derived]
            unsafe impl #parameters #private::DeviceDeep for #name #arguments #bounds {
                type Seen = Self;
                type Fields = #fields;
                const COUNTED: ::core::primitive::bool =
                    false #(| <#sent as #private::DeviceDeep>::COUNTED)*;

                fn deep_describe(__registry: &mut #private::Registry) -> #private::TypeInfo {
                    #description
                }

                #private::record_passes!();
            }

            #key
        };
    }
}

/// The module that generated code uses, under the name that the calling crate gives `usm-core`.
fn private_module(model: &Model<'_>) -> TokenStream {
    if let Some(path) = model.crate_path() {
        return quote!(#path::__private);
    }
    let name = match crate_name("usm-core") {
        Ok(FoundCrate::Name(name)) => format_ident!("{name}"),
        Ok(FoundCrate::Itself) | Err(_) => format_ident!("usm_core"),
    };
    quote!(::#name::__private)
}

struct Emitter<'a> {
    model: &'a Model<'a>,
    private: TokenStream,
}

/// The variable that holds field number `position` of a variant.
fn binding(position: usize) -> Ident {
    format_ident!("__field{position}")
}

impl Emitter<'_> {
    /// The type whose `DeviceDeep` moves the field.
    fn sent_as(&self, field: &Field<'_>) -> TokenStream {
        let private = &self.private;
        let ty = &field.syntax.ty;
        match field.form() {
            Some(OptionKind::Via(other)) => quote!(#private::Via<#ty, #other>),
            Some(OptionKind::With(converter)) => quote!(#private::With<#ty, #converter>),
            Some(OptionKind::Len(_)) => quote!(#private::RawArray<#ty>),
            Some(OptionKind::Nullable) => quote!(#private::RawLink<#ty>),
            Some(OptionKind::Skip) => quote!(#private::StaysOnTheHost),
            _ => quote!(#ty),
        }
    }

    /// The definition and the type of a struct that has the same fields as the input, each a
    /// `Probe`. `at![]` names fields in it, so that rustc checks their names and their visibility.
    fn probe_struct(&self) -> (TokenStream, TokenStream) {
        let private = &self.private;
        let input = self.model.input;
        let fields: Vec<_> = self.model.fields().collect();
        if self.model.is_enum() || fields.is_empty() {
            return (TokenStream::new(), quote!(#private::NoFields<Self>));
        }
        let probes = fields.iter().map(|field| {
            let visibility = &field.syntax.vis;
            let name = field.syntax.ident.iter();
            let ty = self.sent_as(field);
            quote!(#visibility #(#name:)* #private::Probe<#ty>)
        });
        let (parameters, arguments, bounds) = input.generics.split_for_impl();
        let body = match fields[0].member {
            Member::Named(_) => quote!(#bounds { #(#probes,)* __owner: #private::Probe<Self> }),
            Member::Unnamed(_) => quote!((#(#probes,)* #private::Probe<Self>) #bounds;),
        };
        let visibility = &input.vis;
        let name = format_ident!("__FieldsOf{}", input.ident.unraw());
        let definition = quote! {
            #[doc(hidden)]
            #[allow(dead_code, nonstandard_style, private_interfaces, private_bounds)]
            #visibility struct #name #parameters #body
        };
        (
            generics::without_self(definition, &input.ident, &input.generics),
            quote!(#name #arguments),
        )
    }

    /// The body of `DeviceDeep::deep_describe`.
    fn description(&self) -> TokenStream {
        let private = &self.private;
        let model = self.model;
        let travelling = generics::travelling(model, model.fields());
        let bounded = generics::travelling(model, generics::inferred(model));
        let arguments =
            model.input.generics.params.iter().filter_map(|parameter| match parameter {
                GenericParam::Type(syn::TypeParam { ident, .. }) => {
                    let is_in =
                        |types: &[TokenStream]| types.iter().any(|ty| *ident == ty.to_string());
                    if is_in(&bounded) {
                        let ty = quote!(<#ident as #private::DeviceDeep>::deep_type(__registry));
                        Some(quote!(::core::result::Result::Ok(#ty)))
                    } else if is_in(&travelling) {
                        Some(quote!({
                            use #private::record::AsMarker as _;
                            <#private::record::TypeArgument<#ident>>::describe(__registry)
                        }))
                    } else {
                        Some(quote!(#private::record::marker::<#ident>()))
                    }
                }
                GenericParam::Const(syn::ConstParam { ident, .. }) => {
                    Some(quote!(#private::record::constant(#ident)))
                }
                GenericParam::Lifetime(_) => None,
            });
        let name = model.name();
        let hidden = model.fields().map(|field| self.hidden_part(field));
        let head = quote!(#name, #private::vec![#(#arguments),*]);
        let fields = model.variants.iter().map(|variant| {
            let fields = variant.travelling().map(|field| self.describe(field, variant));
            quote!(#private::vec![#(#fields),*])
        });
        if !model.is_enum() {
            let transparent = model.is_transparent().then(|| quote!(.transparent()));
            let described = quote!(#private::record::describe_struct(#head, #(#fields)*));
            return quote!(#described #transparent #(#hidden)*);
        }
        let names = model.variants.iter().filter_map(|v| Some(v.ident?.unraw().to_string()));
        let variants = quote!(#private::vec![#((#names, #fields)),*]);
        let this = quote!(<Self as #private::DeviceDeep>::deep_type(__registry));
        quote!(#private::record::describe_enum(#this, #head, #variants) #(#hidden)*)
    }

    /// For a `skip`, `via` or `with` field, the call that records in the description what stays on the
    /// host.
    fn hidden_part(&self, field: &Field<'_>) -> TokenStream {
        let ty = &field.syntax.ty;
        let is_generic = generics::may_name_parameter(ty, &self.model.input.generics);
        match field.form() {
            Some(OptionKind::Skip) => quote!(.with_skipped::<#ty>(#is_generic)),
            Some(OptionKind::Via(_) | OptionKind::With(_)) => {
                quote!(.with_hidden::<#ty>(#is_generic))
            }
            _ => TokenStream::new(),
        }
    }

    fn describe(&self, field: &Field<'_>, variant: &Variant<'_>) -> TokenStream {
        let private = &self.private;
        let ty = self.sent_as(field);
        let rust = field.rust_name();
        let name = field.name();
        let fixed = variant.is_count(field);
        let atomic =
            if field.is_atomic() { quote!(#private::atomic::<#ty>()) } else { quote!(false) };
        quote! {
            #private::Field {
                rust: #rust,
                name: #name,
                ty: <#ty as #private::DeviceDeep>::deep_type(__registry),
                atomic: #atomic,
                fixed: #fixed,
                fixed_lengths: 0,
            }
        }
    }

    /// The items of the `Record` impl.
    fn record(&self) -> TokenStream {
        let private = &self.private;
        let variants = &self.model.variants;
        let tagged = self.model.is_enum();
        let constructors = variants.iter().map(Variant::constructor);
        let tags = 0..variants.len();
        let visit = self.pass(false);
        let update = self.pass(true);
        let build = variants.iter().enumerate().map(|(tag, variant)| {
            let value = self.build(variant);
            quote!(#tag => ::core::result::Result::Ok(#value),)
        });
        quote! {
            const TAGGED: ::core::primitive::bool = #tagged;

            #[inline]
            fn tag(&self) -> ::core::primitive::usize {
                match *self { #(#constructors { .. } => #tags,)* }
            }

            #[inline]
            fn visit(&self, __pass: &mut impl #private::record::Visit) -> #private::PartResult {
                #visit
            }

            #[inline]
            fn visit_mut(&mut self, __pass: &mut impl #private::record::VisitMut) -> #private::PartResult {
                #update
            }

            #[inline]
            fn build(
                __tag: ::core::primitive::usize,
                __pass: &mut #private::record::Fields<'_, '_>,
            ) -> #private::PartResult<Self> {
                match __tag { #(#build)* _ => ::core::unreachable!("the tag was checked") }
            }
        }
    }

    /// The body of `Record::visit`, or of `Record::visit_mut` if it `updates`.
    fn pass(&self, updates: bool) -> TokenStream {
        let private = &self.private;
        let mutable = updates.then(|| quote!(mut));
        let method = if updates { quote!(deep_update_field) } else { quote!(deep_visit_field) };
        let wrap = if updates { quote!(from_mut) } else { quote!(from_ref) };
        let arms = self.model.variants.iter().map(|variant| {
            let sent = variant.fields.iter().enumerate().filter(|(_, field)| !field.is_skipped());
            let sent =
                sent.enumerate().filter(|(_, (_, field))| !(updates && variant.is_count(field)));
            let steps = sent.map(|(n, (position, field))| {
                let ty = self.sent_as(field);
                let value = binding(position);
                // The author's `unsafe(..)` is the promise that these two constructors ask for.
                let value = match field.form() {
                    Some(OptionKind::Via(_)) => quote!(#private::Via::#wrap(#value)),
                    Some(OptionKind::With(_)) => quote!(#private::With::#wrap(#value)),
                    Some(OptionKind::Len(len)) => {
                        let len = variant.position(len).map(binding);
                        quote!(&#mutable unsafe { #private::RawArray::new(*#value, *#len) })
                    }
                    Some(OptionKind::Nullable) => {
                        quote!(&#mutable unsafe { #private::RawLink::new(*#value) })
                    }
                    _ => quote!(#value),
                };
                quote!(<#ty as #private::DeviceDeep>::#method(__pass, #n, #value)?;)
            });
            let members = variant.fields.iter().map(|field| &field.member);
            let constructor = variant.constructor();
            let bindings = (0..).map(binding);
            quote! {
                #constructor { #(#members: ref #mutable #bindings),* } => {
                    #(#steps)*
                    ::core::result::Result::Ok(())
                }
            }
        });
        quote!(match *self { #(#arms)* })
    }

    /// The expression that builds a variant from a row.
    fn build(&self, variant: &Variant<'_>) -> TokenStream {
        let private = &self.private;
        let mut numbers = 0usize..;
        let values = variant.fields.iter().map(|field| {
            let own = &field.syntax.ty;
            let sent = self.sent_as(field);
            if field.is_skipped() {
                return quote!(<#own as ::core::default::Default>::default());
            }
            let n = numbers.next();
            let unwrap = field.form().map(|_| quote!(.into_inner()));
            quote!(<#sent as #private::DeviceDeep>::deep_read_field(__pass, #n)? #unwrap)
        });
        let bindings: Vec<_> = (0..variant.fields.len()).map(binding).collect();
        let constructor = variant.constructor();
        let members = variant.fields.iter().map(|f| &f.member);
        // One `let` for each field. In a single struct expression, every `?` would need its own
        // code to drop the fields before it, and compile time would grow with the square of their
        // number.
        quote!({
            #(let #bindings = #values;)*
            #constructor { #(#members: #bindings),* }
        })
    }
}
