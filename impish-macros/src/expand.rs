//! Turns a tagged function into a test that carries its marker.

use impish_format::Marker;
use impish_format::protocol::RELAX_VARIABLE;
use proc_macro::{Delimiter, Group, Ident, Literal, Punct, Spacing, Span, TokenStream, TokenTree};

use crate::args::Args;
use crate::function::Function;
use crate::{Error, neighbours, readmes};

pub(crate) fn contract(args: TokenStream, item: TokenStream) -> TokenStream {
    match (Args::parse(args), Function::parse(item.clone())) {
        (Ok(args), Ok(function)) => [validate(&args), tag(&args, function)].into_iter().collect(),
        (Err(error), _) | (_, Err(error)) => [compile_error(error), item].into_iter().collect(),
    }
}

/// Items that stand beside the function: errors, and what makes cargo build it again.
fn validate(args: &Args) -> TokenStream {
    let root = readmes::root();
    let (mut items, mut read) = (TokenStream::new(), Vec::new());
    for tag in &args.tags {
        let Err(wrong) = readmes::admit(root.as_deref(), &tag.text, &mut read) else { continue };
        items.extend(if std::env::var_os(RELAX_VARIABLE).is_some() {
            // Only this path depends on the variable, so a right build stays shared with `cargo test`.
            code(&format!(
                "const _: ::core::option::Option<&str> = ::core::option_env!({RELAX_VARIABLE:?});"
            ))
        } else {
            compile_error(Error::new(tag.span, format!("{wrong}\nhelp: {}", wrong.help())))
        });
    }
    for readme in read.iter().filter_map(|path| path.to_str()) {
        items.extend(code(&format!("const _: &[u8] = ::core::include_bytes!({readme:?});")));
    }
    items
}

fn tag(args: &Args, mut function: Function) -> TokenStream {
    // Inside `macro_rules!`, the attribute and its tags can come from different places.
    let attribute = Span::call_site();
    let first_tag = args.tags[0].span;
    let around: Vec<_> =
        [attribute, first_tag].into_iter().filter_map(neighbours::around).collect();
    if args.may_add_test && !function.is_test && !around.iter().any(|run| run.make_a_test) {
        function.attributes.extend(code("#[::core::prelude::v1::test]"));
    }
    let marker = Marker {
        function: function.name.clone(),
        written_on: around.into_iter().find_map(|run| run.function).unwrap_or_default(),
        file: first_tag.file(),
        line: first_tag.line(),
        tags: args.tags.iter().map(|tag| tag.text.clone()).collect(),
        ..Marker::default()
    };
    function.starting_with(statement(&marker))
}

/// In a body, the marker is linked exactly when the function is.
pub(crate) fn statement(marker: &Marker) -> TokenStream {
    code(&format!(
        "::core::hint::black_box(::core::concat!({:?}, ::core::module_path!(), {:?}));",
        Marker::START,
        marker.after_module(),
    ))
}

fn compile_error(Error { span, message }: Error) -> TokenStream {
    let message = TokenTree::from(Literal::string(&message));
    let tokens: [TokenTree; 3] = [
        Ident::new("compile_error", span).into(),
        Punct::new('!', Spacing::Alone).into(),
        Group::new(Delimiter::Brace, message.into()).into(),
    ];
    let at_span = |mut token: TokenTree| {
        token.set_span(span);
        token
    };
    tokens.into_iter().map(at_span).collect()
}

fn code(text: &str) -> TokenStream {
    text.parse().expect("the macro's own code is well-formed")
}
