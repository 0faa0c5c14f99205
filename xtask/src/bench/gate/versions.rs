//! Replays published versions as commits. Each loss that `--since` names has to be in their matrices.

use anyhow::Result;

use super::matrix::{Losses, Matrix, list, obligations, text};
use super::{Bench, Repository};
use crate::bench::subject::{Tags, lay_out};
use crate::tools::root;

const VERSIONS: [(&str, &[&str]); 5] = [
    ("semver", &["1.0.21", "1.0.22", "1.0.23", "1.0.24", "1.0.25", "1.0.26", "1.0.27", "1.0.28"]),
    ("strsim", &["0.9.2", "0.9.3", "0.10.0", "0.11.0", "0.11.1"]),
    ("bytesize", &["2.0.0", "2.0.1", "2.1.0", "2.2.0", "2.3.0", "2.3.1"]),
    ("shlex", &["1.0.0", "1.1.0", "1.2.0", "1.2.1", "1.3.0"]),
    ("heck", &["0.3.3", "0.4.0", "0.4.1", "0.5.0"]),
];

/// Returns how many of the named losses are not real.
pub(super) fn run(bench: &Bench<'_>) -> Result<usize> {
    let (mut pairs, mut weakened, mut kills, mut wrong) = (0, 0, 0, 0);
    for (name, versions) in VERSIONS {
        let repository = Repository::empty(bench, &format!("{name}-versions"))?;
        let (mut tags, mut old) = (Tags::by_name(), None::<Matrix>);
        for &version in versions {
            repository.clear(&["target", ".git", ".gitignore"])?;
            let impish = root().join("impish");
            lay_out(bench.tools, &[(name, version)], &repository.root, Some(&impish), &mut tags)?;
            repository.commit()?;
            let since = ["mutate", "--since=HEAD~"];
            let named = old.is_some().then(|| repository.json(&since, None)).transpose()?;
            let new = repository.matrix(None)?;
            if let (Some(old), Some(run)) = (&old, &named) {
                let (named, lost) = (Losses::named_in(run), old.lost_in(&new));
                println!(
                    "{name} {version}: --since names {} lost kills, the matrices {}",
                    named.len(),
                    lost.len()
                );
                for (tag, obligation) in obligations(run) {
                    for loss in list(&obligation["losses"]) {
                        let is_real = old.bears_out(&new, tag, loss);
                        let what = new.describe(&(tag.clone(), text(&loss["id"])));
                        println!("    {}: {what}", if is_real { "lost" } else { "NOT REAL" });
                        wrong += usize::from(!is_real);
                    }
                }
                pairs += 1;
                weakened += named.obligations();
                kills += named.len();
            }
            old = Some(new);
        }
    }
    println!(
        "{pairs} pairs of versions: {weakened} weakened obligations, {kills} lost kills, {wrong} not real"
    );
    Ok(wrong)
}
