//! From a checked model to its impls, which only list the fields.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{GenericParam, Member};

use crate::generics;
use crate::parse::{Effect, Field, Model, Variant};

pub fn model(model: &Model<'_>) -> TokenStream {
    let emitter = Emitter { model, private: crate::private_module() };
    let (private, name) = (&emitter.private, &model.input.ident);
    let (parameters, arguments, _) = model.input.generics.split_for_impl();
    let bounds = generics::bounds(model, private);
    let (companion, fields) = emitter.companion();
    let (record, description) = (emitter.record(), emitter.description());
    let sent = model.variants.iter().flat_map(Variant::travelling).map(|f| emitter.sent_as(f));
    quote! {
        const _: () = {
            #companion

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

                fn deep_describe(__registry: &mut #private::Registry) -> #private::About {
                    #description
                }

                #private::record_passes!();
            }
        };
    }
}

struct Emitter<'a> {
    model: &'a Model<'a>,
    private: TokenStream,
}

/// The variable that holds field number `position` of a variant.
fn binding(position: usize) -> Ident {
    format_ident!("__field{position}")
}

fn constructor(variant: &Variant<'_>) -> TokenStream {
    let name = variant.ident.iter();
    quote!(Self #(::#name)*)
}

impl Emitter<'_> {
    /// The type whose `DeviceDeep` moves the field.
    fn sent_as(&self, field: &Field<'_>) -> TokenStream {
        let (private, ty) = (&self.private, &field.syntax.ty);
        match field.form() {
            Some(Effect::Via(other)) => quote!(#private::Via<#ty, #other>),
            Some(Effect::Len(_)) => quote!(#private::RawArray<#ty>),
            Some(Effect::Nullable) => quote!(#private::RawLink<#ty>),
            Some(Effect::Skip) => quote!(#private::StaysOnTheHost),
            _ => quote!(#ty),
        }
    }

    /// The struct of probes that `at![]` names fields in, and its type.
    fn companion(&self) -> (TokenStream, TokenStream) {
        let (private, input) = (&self.private, self.model.input);
        let fields: Vec<_> = self.model.fields().collect();
        if self.model.is_enum() || fields.is_empty() {
            return (TokenStream::new(), quote!(#private::NoFields<Self>));
        }
        let probes = fields.iter().map(|field| {
            let (visibility, name) = (&field.syntax.vis, field.syntax.ident.iter());
            let ty = self.sent_as(field);
            quote!(#visibility #(#name:)* #private::Probe<#ty>)
        });
        let (parameters, arguments, bounds) = input.generics.split_for_impl();
        let body = match fields[0].member {
            Member::Named(_) => quote!(#bounds { #(#probes,)* __owner: #private::Probe<Self> }),
            Member::Unnamed(_) => quote!((#(#probes,)* #private::Probe<Self>) #bounds;),
        };
        let (visibility, name) = (&input.vis, format_ident!("__FieldsOf{}", input.ident.unraw()));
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

    fn description(&self) -> TokenStream {
        let (private, model) = (&self.private, self.model);
        let travelling = generics::travelling(model);
        let arguments =
            model.input.generics.params.iter().filter_map(|parameter| match parameter {
                GenericParam::Type(syn::TypeParam { ident, .. }) => {
                    Some(match travelling.iter().any(|ty| *ident == ty.to_string()) {
                        true => quote!(::core::result::Result::Ok(__registry.of::<#ident>())),
                        false => quote!(#private::record::marker::<#ident>()),
                    })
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
            return quote!(#private::record::describe_struct(#head, #(#fields)*) #(#hidden)*);
        }
        let names = model.variants.iter().filter_map(|v| Some(v.ident?.unraw().to_string()));
        let variants = quote!(#private::vec![#((#names, #fields)),*]);
        let this = quote!(__registry.of::<Self>());
        quote!(#private::record::describe_enum(#this, #head, #variants) #(#hidden)*)
    }

    /// The call that tells a description of a field whose own type does not travel.
    fn hidden_part(&self, field: &Field<'_>) -> TokenStream {
        let ty = &field.syntax.ty;
        let is_generic = generics::may_name_parameter(ty, &self.model.input.generics);
        match field.form() {
            Some(Effect::Skip) => quote!(.with_skipped::<#ty>(#is_generic)),
            Some(Effect::Via(_)) => quote!(.with_hidden::<#ty>(#is_generic)),
            _ => TokenStream::new(),
        }
    }

    fn describe(&self, field: &Field<'_>, variant: &Variant<'_>) -> TokenStream {
        let (private, ty) = (&self.private, self.sent_as(field));
        let (rust, name, fixed) = (field.rust_name(), field.name(), variant.is_count(field));
        let atomic =
            if field.is_atomic() { quote!(#private::atomic::<#ty>()) } else { quote!(false) };
        quote! {
            #private::Field {
                rust: #rust,
                name: #name,
                ty: <#ty as #private::DeviceDeep>::deep_type(__registry),
                atomic: #atomic,
                fixed: #fixed,
            }
        }
    }

    fn record(&self) -> TokenStream {
        let (private, variants) = (&self.private, &self.model.variants);
        let tagged = self.model.is_enum();
        let (constructors, tags) = (variants.iter().map(constructor), 0..variants.len());
        let (visit, update) = (self.pass(false), self.pass(true));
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
            fn visit(&self, __pass: &mut impl #private::record::Visit) -> #private::Flow {
                #visit
            }

            #[inline]
            fn update_fields(&mut self, __pass: &mut #private::record::Fields<'_, '_>) -> #private::Flow {
                #update
            }

            #[inline]
            fn build(
                __tag: ::core::primitive::usize,
                __pass: &mut #private::record::Fields<'_, '_>,
            ) -> #private::Flow<Self> {
                match __tag { #(#build)* _ => ::core::unreachable!("the tag was checked") }
            }
        }
    }

    /// A `match` that shows `__pass` each field, or has it update each.
    fn pass(&self, updates: bool) -> TokenStream {
        let private = &self.private;
        let (mutable, method, wrap) = match updates {
            true => (quote!(mut), quote!(deep_update_field), quote!(from_mut)),
            false => (quote!(), quote!(deep_visit_field), quote!(from_ref)),
        };
        let arms = self.model.variants.iter().map(|variant| {
            let sent = variant.fields.iter().enumerate().filter(|(_, field)| !field.is_skipped());
            let sent =
                sent.enumerate().filter(|(_, (_, field))| !(updates && variant.is_count(field)));
            let steps = sent.map(|(n, (position, field))| {
                let (ty, value) = (self.sent_as(field), binding(position));
                // The author's `unsafe(..)` is the promise that these two constructors ask for.
                let value = match field.form() {
                    Some(Effect::Via(_)) => quote!(#private::Via::#wrap(#value)),
                    Some(Effect::Len(len)) => {
                        let len = variant.position(len).map(binding);
                        quote!(&#mutable unsafe { #private::RawArray::new(*#value, *#len) })
                    }
                    Some(Effect::Nullable) => {
                        quote!(&#mutable unsafe { #private::RawLink::new(*#value) })
                    }
                    _ => quote!(#value),
                };
                quote!(<#ty as #private::DeviceDeep>::#method(__pass, #n, #value)?;)
            });
            let members = variant.fields.iter().map(|field| &field.member);
            let (constructor, bindings) = (constructor(variant), (0..).map(binding));
            quote! {
                #constructor { #(#members: ref #mutable #bindings),* } => {
                    #(#steps)*
                    ::core::result::Result::Ok(())
                }
            }
        });
        quote!(match *self { #(#arms)* })
    }

    fn build(&self, variant: &Variant<'_>) -> TokenStream {
        let (private, mut numbers) = (&self.private, 0usize..);
        let values = variant.fields.iter().map(|field| {
            let (own, sent) = (&field.syntax.ty, self.sent_as(field));
            if field.is_skipped() {
                return quote!(<#own as ::core::default::Default>::default());
            }
            let (n, unwrap) = (numbers.next(), field.form().map(|_| quote!(.into_inner())));
            quote!(<#sent as #private::DeviceDeep>::deep_read_field(__pass, #n)? #unwrap)
        });
        let bindings: Vec<_> = (0..variant.fields.len()).map(binding).collect();
        let (constructor, members) =
            (constructor(variant), variant.fields.iter().map(|f| &f.member));
        // Within one expression, each `?` would keep a temporary for all the later ones to drop.
        quote!({
            #(let #bindings = #values;)*
            #constructor { #(#members: #bindings),* }
        })
    }
}
