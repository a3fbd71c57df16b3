//! The `#[test]` attribute of `sqtt-testing`. Rust wants such a macro in a crate of its own.

use proc_macro::{TokenStream, TokenTree};

/// Enters a function among the tests. An `#[ignore]` may follow.
#[proc_macro_attribute]
pub fn test(_: TokenStream, function: TokenStream) -> TokenStream {
    let mut tokens = Vec::from_iter(function);
    let keyword = tokens.iter().position(|token| token.to_string() == "fn").expect("a function");
    let name = tokens[keyword + 1].clone();
    let is_ignore = |token: &TokenTree| token.to_string().starts_with("[ignore");
    let ignore = tokens[..keyword].iter().position(is_ignore);
    if let Some(brackets) = ignore {
        tokens.drain(brackets - 1..=brackets);
    }
    let entry = format!(
        "::sqtt_testing::submit!(::sqtt_testing::Test {{
            path: concat!(module_path!(), \"::{name}\"), is_ignored: {}, run: {name},
        }});",
        ignore.is_some()
    );
    tokens.into_iter().chain(entry.parse::<TokenStream>().expect("valid Rust")).collect()
}
