//! In a browser, a test binary takes this `#[test]` in place of Rust's, whose harness cannot run there.

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::{ItemFn, parse_macro_input};

/// Also exports the test from the module, as `test:` and its path. `tests/browser/harness.js` calls those exports.
#[proc_macro_attribute]
pub fn test(_: TokenStream, item: TokenStream) -> TokenStream {
    let function = parse_macro_input!(item as ItemFn);
    let (name, export) = (&function.sig.ident, format_ident!("export_{}", function.sig.ident));
    let is_ignored = function.attrs.iter().any(|attribute| attribute.path().is_ident("ignore"));
    let exported = (!is_ignored).then(|| {
        quote! {
            #[allow(unsafe_code)]
            #[unsafe(export_name = concat!("test:", module_path!(), "::", stringify!(#name)))]
            extern "C" fn #export() {
                crate::common::browser::run_test(#name);
            }
        }
    });
    quote!(#[::core::prelude::v1::test] #function #exported).into()
}
