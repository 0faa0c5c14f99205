//! A run as one web page that needs no network. The script builds it from the run's JSON.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::os::files::write_atomically;

use super::{audit, json, text};
use crate::model::run::Run;
use crate::model::{Body, Report};
use crate::project::finding::{Finding, Id};

const PAGE: &str = include_str!("html/page.html");
const STYLE: &str = include_str!("html/page.css");
const SCRIPTS: [&str; 3] =
    [include_str!("html/parts.js"), include_str!("html/views.js"), include_str!("html/page.js")];

/// Returns the page's path.
pub(crate) fn write(report: &Report, folder: &Utf8Path) -> Result<Utf8PathBuf> {
    let mut document = serde_json::to_value(json::document(report))?;
    document["conclusion"] =
        anstream::adapter::strip_str(&text::conclusion(report)).to_string().into();
    if let Body::Mutate(run @ Run { audit: Some(found), .. }) = &report.body {
        document["sections"] = serde_json::to_value(audit::sections(run, found))?;
    }
    // Only `<` can end the element that holds it, and in JSON it stands only inside strings.
    let data = document.to_string().replace('<', "\\u003c");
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
