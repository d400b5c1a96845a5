//! The README and the manual: their sessions print what they show, and their links lead somewhere.

use crate::bench::Bench;
use std::fs;
use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(3).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let (mut pages, mut pending) = (vec![], vec![root().join("README.md"), root().join("docs")]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.is_file() && path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    pages
}

/// The text between a page's code blocks, and each block from its language's name on.
fn prose_and_blocks(page: &Path) -> (Vec<String>, Vec<String>) {
    let text = fs::read_to_string(page).unwrap();
    let parts = || text.split("\n```").map(str::to_owned);
    (parts().step_by(2).collect(), parts().skip(1).step_by(2).collect())
}

/// Writes each block that follows the words "Save this as `NAME`".
fn save_files(page: &Path, bench: &Bench) {
    let (prose, blocks) = prose_and_blocks(page);
    for (before, block) in prose.iter().zip(&blocks) {
        if let Some((_, rest)) = before.rsplit_once("Save this as `") {
            bench.write(rest.split_once('`').unwrap().0, block.split_once('\n').unwrap().1);
        }
    }
}

/// Each `$ ` command of the `console` blocks, and the lines below it.
fn session(page: &Path) -> Vec<(String, String)> {
    let (_, blocks) = prose_and_blocks(page);
    let blocks = blocks.iter().filter_map(|block| block.strip_prefix("console"));
    let step = |text: &str| {
        let text = text.replace("\\\n", "");
        let (command, shown) = text.split_once('\n').unwrap_or((&text, ""));
        (command.to_owned(), shown.to_owned())
    };
    blocks.flat_map(|block| block.split("\n$ ").skip(1)).map(step).collect()
}

/// `...` in `shown` stands for any text. The ends of lines are not compared.
fn fits(shown: &str, printed: &str) -> bool {
    let tidy = |text: &str| text.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let (shown, printed) = (tidy(shown), tidy(printed));
    let [first, ref middle @ .., last] = shown.split("...").collect::<Vec<_>>()[..] else {
        return shown == printed;
    };
    let inner = printed.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inner.is_some_and(|inner| {
        middle.iter().try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    })
}

/// Runs a page's commands in order, in a folder that holds a copy of `docs`.
fn replay(with_tools: bool) {
    let needs_tools = |(command, _): &(String, String)| {
        ["python", "rvv", "verify", "gpu"].iter().any(|word| command.contains(word))
    };
    for page in pages() {
        let steps = session(&page);
        if steps.is_empty() || steps.iter().any(needs_tools) != with_tools {
            continue;
        }
        let bench = Bench::new();
        bench.ok(&format!("cp -R {:?} .", root().join("docs")));
        save_files(&page, &bench);
        for (command, shown) in steps {
            let printed = bench.run(&format!("exec 2>&1; {command}")).out;
            assert!(fits(&shown, &printed), "{}\n$ {command}\n{printed}", page.display());
        }
    }
}

#[test]
fn sessions_print_what_they_show() {
    assert!(pages().iter().any(|page| !session(page).is_empty()));
    replay(false);
}

#[test]
#[ignore = "needs numpy, qemu and a Vulkan driver"]
fn sessions_with_other_tools_print_what_they_show() {
    replay(true);
}

#[test]
fn a_session_that_differs_does_not_fit() {
    assert!(fits("a\n...\nc ... e", "a \nb\nb\nc d e\n"));
    assert!(!fits("S = 1", "S = 10") && !fits("", "warning") && !fits("a...b...c", "ac"));
}

/// The names that GitHub gives to a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    prose_and_blocks(page)
        .0
        .concat()
        .lines()
        .filter(|line| line.starts_with('#'))
        .map(anchor)
        .collect()
}

/// The file and the anchor of each link and picture that is not on the web.
fn links(page: &Path) -> Vec<(PathBuf, String)> {
    let prose: String = prose_and_blocks(page).0.concat().split('`').step_by(2).collect();
    let after = |start| prose.split(start).skip(1);
    let targets = after("](").chain(after("src=\"")).filter_map(|it| it.split([')', '"']).next());
    let link = |target: &str| {
        let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
        (if file.is_empty() { page.to_owned() } else { page.with_file_name(file) }, anchor.into())
    };
    targets.filter(|target| !target.contains("://")).map(link).collect()
}

#[test]
fn links_resolve() {
    let mut broken = Vec::new();
    for page in pages() {
        for (file, anchor) in links(&page) {
            if !file.exists() || !(anchor.is_empty() || anchors(&file).contains(&anchor)) {
                broken.push(format!("{}: {}#{anchor}", page.display(), file.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
