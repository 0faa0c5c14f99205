//! A run as one web page that needs no network. Its scripts draw each view from the run's data.

mod data;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::os::files::write_atomically;

use crate::model::{Body, Report};
use crate::project::finding::{Finding, Id};

const PAGE: &str = include_str!("html/page.html");
const STYLE: &str = include_str!("html/page.css");
const SCRIPTS: [&str; 9] = [
    include_str!("html/data.js"),
    include_str!("html/state.js"),
    include_str!("html/filter.js"),
    include_str!("html/parts.js"),
    include_str!("html/overview.js"),
    include_str!("html/promises.js"),
    include_str!("html/matrix.js"),
    include_str!("html/source.js"),
    include_str!("html/page.js"),
];

/// Returns the page's path.
pub(crate) fn write(report: &Report, folder: &Utf8Path) -> Result<Utf8PathBuf> {
    let Body::Mutate(run) = &report.body else { bail!("there is no run to show") };
    // Only `<` can end the element that holds it, and in JSON it stands only inside strings.
    let data = serde_json::to_string(&data::Data::new(report, run))?.replace('<', "\\u003c");
    let page = PAGE.replace("/* style */", STYLE).replace("/* script */", &SCRIPTS.concat());
    let page = page.replace("/* data */", &data);
    let file = folder.join("index.html");
    let written = fs_err::create_dir_all(folder).map_err(Into::into);
    written.and_then(|()| write_atomically(&file, page.as_bytes())).map_err(|error| {
        Finding::new(Id::Failure, format!("{error:#}"))
            .help("give --html a folder that can be written")
    })?;
    Ok(file)
}
