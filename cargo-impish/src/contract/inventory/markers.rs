//! Finds the attribute's markers in a test binary.

use std::collections::BTreeSet;
use std::io::Read;

use anyhow::Result;
use impish_format::Marker;
use impish_workspace::cargo::TestBinary;
use memchr::memmem::Finder;

/// Binaries run to gigabytes, so they are read through a window.
const WINDOW: usize = 4 << 20;
/// How much of one window the next repeats: the size of the longest marker that is found.
const OVERLAP: usize = 1 << 20;

pub(crate) fn scan(binary: &TestBinary) -> Result<BTreeSet<Marker>> {
    let mut markers = in_stream(fs_err::File::open(&binary.path)?)?;
    // A crate that is named like a keyword has a raw name there.
    markers.retain(|marker| {
        marker.module.trim_start_matches("r#").split("::").next() == Some(&binary.crate_name)
    });
    Ok(markers)
}

fn in_stream(mut stream: impl Read) -> Result<BTreeSet<Marker>> {
    let finder = Finder::new(Marker::START);
    let mut markers = BTreeSet::new();
    let mut window = Vec::with_capacity(WINDOW + OVERLAP);
    while stream.by_ref().take(WINDOW as u64).read_to_end(&mut window)? > 0 {
        markers.extend(finder.find_iter(&window).filter_map(|at| Marker::decode(&window[at..])));
        window.drain(..window.len().saturating_sub(OVERLAP));
    }
    Ok(markers)
}

/// The name of the marker's test, or of the module that holds its cases.
pub(crate) fn test_path(marker: &Marker) -> String {
    let mut path: Vec<_> = marker.module.split("::").skip(1).collect();
    // rstest hands an attribute to one case, though the tag is meant for all of them.
    let cases = path.iter().rposition(|module| *module == marker.written_on);
    match cases.filter(|_| marker.function != marker.written_on) {
        Some(module) => path.truncate(module + 1),
        None => path.push(&marker.function),
    }
    path.join("::").replace("r#", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_found_wherever_a_window_cuts_it() {
        let marker = Marker {
            module: "contract::price".into(),
            function: "adds".into(),
            written_on: "adds".into(),
            file: "tests/price.rs".into(),
            line: 3,
            tags: vec!["price/A1".into(), "price/A2".into()],
            fuzzes: "Square::area".into(),
            inherits: "Shape::area".into(),
            clauses: vec![1, 2],
        };
        let record = format!("{}{}{}", Marker::START, marker.module, marker.after_module());
        for before_cut in [0, 1, Marker::START.len(), record.len() - 1, record.len()] {
            let bytes = [vec![0; WINDOW - before_cut], record.clone().into_bytes()].concat();
            assert_eq!(in_stream(&*bytes).unwrap(), BTreeSet::from([marker.clone()]));
        }
    }
}
