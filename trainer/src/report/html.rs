//! The report as one self-contained web page.

use anyhow::Result;

use super::contents::Report;

impl Report {
    pub fn to_page(&self) -> Result<String> {
        const SCRIPTS: [&str; 5] = [
            include_str!("page/elements.js"),
            include_str!("page/charts.js"),
            include_str!("page/tuning.js"),
            include_str!("page/production.js"),
            include_str!("page/details.js"),
        ];
        // Without a `<`, no name can end the element that holds the data. It goes in last, so none is taken for a slot.
        let data = serde_json::to_string(self)?.replace('<', "\\u003c");
        Ok(include_str!("page/page.html")
            .replace("/* STYLE */", include_str!("page/page.css"))
            .replace("/* SCRIPTS */", &SCRIPTS.concat())
            .replace("\"DATA\"", &data))
    }
}
