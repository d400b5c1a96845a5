//! Joins the markup, the style, the script and the scene into one file.

use serde_json::Value;

macro_rules! page_files {
    ($($name:literal),*) => { [$(include_str!(concat!("../page/", $name))),*] };
}

const MARKUP: &str = include_str!("../page/body.html");
const BASE_STYLE: &str = include_str!("../page/base.css");
const STYLE: &str = include_str!("../page/style.css");
/// Each comes after those that it imports.
const MODULES: &[&str] = &page_files![
    "format.js",
    "dom.js",
    "palette.js",
    "scene.js",
    "timing.js",
    "geometry.js",
    "space.js",
    "camera.js",
    "state.js",
    "surface.js",
    "raster.js",
    "scenery.js",
    "glyphs.js",
    "flow.js",
    "cloud.js",
    "stage.js",
    "cells.js",
    "ports.js",
    "tiles.js",
    "array.js",
    "tooltip.js",
    "pointer.js",
    "keys.js",
    "chart.js",
    "graph.js",
    "sidebar.js",
    "slicer.js",
    "transport.js",
    "theme.js",
    "main.js"
];

/// The policy lets the browser itself refuse any request.
const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>Foldwork</title>"#;

pub(crate) fn assemble(scene: &Value) -> String {
    // Only `<` can end a script element or change how it is read, and JSON has it only in strings.
    let scene = scene.to_string().replace('<', "\\u003c");
    let script: String = MODULES.iter().flat_map(|module| without_linkage(module)).collect();
    format!(
        "{HEAD}\n<style>\n{BASE_STYLE}{STYLE}</style>\n{MARKUP}\
         <script id=\"scene\" type=\"application/json\">{scene}</script>\n\
         <script type=\"module\">\n{script}</script>\n</html>\n"
    )
}

/// The page of `foldwork preview`. It may ask its own server for things, and no other.
pub fn preview_page() -> String {
    let modules = [
        include_str!("../page/dom.js"),
        include_str!("../preview/server.js"),
        include_str!("../preview/drag.js"),
        include_str!("../preview/stage.js"),
        include_str!("../preview/widgets.js"),
        include_str!("../preview/settings.js"),
        include_str!("../preview/painter.js"),
        include_str!("../preview/main.js"),
    ];
    let script: String = modules.into_iter().flat_map(without_linkage).collect();
    let head = HEAD.replace("img-src", "connect-src 'self'; img-src");
    let (style, markup) =
        (include_str!("../preview/style.css"), include_str!("../preview/body.html"));
    format!(
        "{head}\n<style>\n{BASE_STYLE}{style}</style>\n{markup}\
         <script type=\"module\">\n{script}</script>\n</html>\n"
    )
}

/// The modules share one scope in the page. So each import is one line that renames nothing, and
/// no two modules declare the same name.
fn without_linkage(module: &str) -> impl Iterator<Item = &str> {
    let lines = module.split_inclusive('\n').filter(|line| !line.starts_with("import "));
    lines.map(|line| line.strip_prefix("export ").unwrap_or(line))
}
