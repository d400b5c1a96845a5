//! The programs that are built in, and can be opened by name.

use crate::Language;

/// One built-in program.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    file: &'static str,
    text: &'static str,
    guarded: Option<&'static str>,
}

/// The whole catalog, by language and then by name.
pub fn entries() -> &'static [Entry] {
    &include!(concat!(env!("OUT_DIR"), "/catalog.rs"))
}

impl Entry {
    /// The name that opens it, such as `iamax`.
    pub fn name(&self) -> &'static str {
        self.file.rsplit_once('.').map_or(self.file, |(name, _)| name)
    }

    /// The language that it is written in.
    pub fn language(&self) -> Language {
        Language::by_extension(self.file.as_ref())
    }

    /// What it computes, from its first comment line, or its function's docstring.
    pub fn summary(&self) -> &'static str {
        if let Some(function) = self.function() {
            let rest = self.text.split(&format!("def {function}(")).nth(1).unwrap_or_default();
            return rest.split(r#"""""#).nth(1).unwrap_or_default();
        }
        let comment =
            self.guarded.unwrap_or(self.text).lines().find(|line| line.starts_with(['/', '#']));
        comment.unwrap_or_default().trim_start_matches(['/', '#']).trim()
    }

    /// Its source text.
    pub fn text(&self) -> &'static str {
        self.text
    }

    /// The text that runs, where the textbook's equations would overflow or underflow. Each of its
    /// folds has the textbook's sum first, and does without the others if they are NaN, as they are
    /// in a state that was stored before they were added.
    pub(crate) fn guarded(&self) -> Option<&'static str> {
        self.guarded
    }

    /// Which function of its text it is, in a language whose entries share a text.
    pub(crate) fn function(&self) -> Option<&'static str> {
        (self.language() == Language::Python).then(|| self.name())
    }

    pub(crate) fn file(&self) -> &'static str {
        self.file
    }
}

/// The entry that `program` names, unless a program on disk has that path.
pub(crate) fn find(program: &std::path::Path) -> Option<&'static Entry> {
    let entry = entries().iter().find(|entry| program.as_os_str() == entry.name())?;
    let mut files = program.read_dir().into_iter().flatten().flatten();
    let is_project = files.any(|file| Language::by_extension(&file.path()) == Language::Mfg);
    (!program.is_file() && !is_project).then_some(entry)
}
