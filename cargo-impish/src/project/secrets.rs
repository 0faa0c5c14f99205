//! Keeps secrets out of what other programs have printed, since that goes into reports.

/// A shorter value is more likely a word of the text than a secret.
const MIN_SECRET_BYTES: usize = 8;
/// Variables that start so name the user or the tools, and are often needed to read an error.
const PUBLIC: [&str; 12] = [
    "CARGO_PKG_",
    "GITHUB_REF",
    "GITHUB_REPOSITORY",
    "HOSTNAME",
    "LANG",
    "LC_",
    "LOGNAME",
    "RUSTDOCFLAGS",
    "RUSTFLAGS",
    "RUSTUP_TOOLCHAIN",
    "TERM",
    "USER",
];

/// With `$NAME` for each variable's value, and without the user and password of any URL.
pub(crate) fn masked(text: &str) -> String {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    masked_with(text, variables.collect())
}

fn masked_with(text: &str, mut variables: Vec<(String, String)>) -> String {
    variables.retain(|(name, value)| {
        value.len() >= MIN_SECRET_BYTES
            && !PUBLIC.iter().any(|start| name.starts_with(start))
            && !std::path::Path::new(value).exists()
    });
    // One value may hold another.
    variables.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    let mask =
        |text: String, (name, value): &(String, String)| text.replace(value, &format!("${name}"));
    without_credentials(&variables.iter().fold(text.to_owned(), mask))
}

/// A bare user name stays in an SSH address, where it is needed and no secret.
pub(crate) fn without_credentials(text: &str) -> String {
    let mut parts = text.split("://");
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let host = part.split(|c: char| c.is_whitespace() || "/\"'`".contains(c)).next();
        let user = host.and_then(|host| host.rsplit_once('@')).map(|(user, _)| user);
        let secret = user.filter(|user| user.contains(':') || !kept.ends_with("ssh"));
        kept.extend(["://", &part[secret.map_or(0, |user| user.len() + 1)..]]);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::masked_with;

    #[test]
    fn values_and_passwords_go_and_paths_and_short_words_stay() {
        let folder = env!("CARGO_MANIFEST_DIR");
        let variables = [("TOKEN", "made-up-token"), ("CI", "true"), ("PLACE", folder)];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let text = format!("made-up-token true {folder} https://a:b@c/d@e ssh://git@f https://g@h");
        let expected = format!("$TOKEN true {folder} https://c/d@e ssh://git@f https://h");
        assert_eq!(masked_with(&text, variables.into()), expected);
    }
}
