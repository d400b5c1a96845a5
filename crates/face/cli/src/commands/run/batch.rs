//! Many images into a folder. One that fails does not stop the rest.

use super::images::{Done, Job, about};
use super::{Run, json};
use crate::console::{self, Answer, Failure, Result};
use foldwork::Order;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// Decoding and encoding use one core each, so images overlap; each one in hand costs its memory.
const MAX_IMAGES_AT_ONCE: usize = 4;

pub(super) fn run(
    job: &Job,
    images: &[PathBuf],
    passed_over: &[PathBuf],
    folder: &Path,
    compile: Duration,
    run: &Run,
) -> Result {
    std::fs::create_dir_all(folder).map_err(|error| Failure::cannot_write(folder, error))?;
    let outputs = destinations(job, images, folder);
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} images, {eta} left");
    let bar = ProgressBar::new(images.len() as u64).with_style(style.map_err(Failure::new)?);
    let filter = |n: usize| {
        let output = outputs[n].as_ref().map_err(|failure| Failure(failure.0.clone()))?;
        let mut done = job.apply(&images[n], output)?;
        for remark in done.remarks.drain(..) {
            bar.suspend(|| {
                console::remark(format_args!("{}: {remark}", console::name(&images[n])))
            });
        }
        Ok(done)
    };
    let outcomes = each_in_parallel(images.len(), run.threads, |n| {
        let done = filter(n).map_err(|Failure(message)| bar.suspend(|| console::remark(message)));
        bar.inc(1);
        done.ok()
    });
    bar.finish_and_clear();

    let failed = images.iter().zip(&outcomes).filter(|(_, done)| done.is_none());
    let failed: Vec<_> = failed.map(|(image, _)| image.to_string_lossy()).collect();
    let written = images.len() - failed.len();
    let mut total = outcomes.into_iter().flatten().reduce(Done::and).map(|done| done.report);
    if let Some(total) = &mut total {
        total.compile += compile;
        super::name_device(total, run);
    }
    if run.json {
        let skipped: Vec<_> = passed_over.iter().map(|path| path.to_string_lossy()).collect();
        let counts =
            [("written", json!(written)), ("failed", json!(failed)), ("skipped", json!(skipped))];
        match &total {
            Some(total) => json::print(&[], total, &counts)?,
            None => print_without_run(compile, run, counts)?,
        };
    }
    let summary =
        format!("wrote {written} of {} images to {}", images.len(), console::name(folder));
    if !failed.is_empty() {
        return Err(Failure::new(summary));
    }
    console::remark(summary);
    Ok(Answer::Yes)
}

/// The usual keys, where no kernel ran to report them.
fn print_without_run(compile: Duration, run: &Run, counts: [(&str, Value); 3]) -> Result {
    let options = run.options();
    let mut all = json!({
        "outputs": {},
        "order": options.order.unwrap_or(Order::Sequential).to_string(),
        "target": options.target.to_string(),
        "seconds": {"compile": compile.as_secs_f64(), "kernel": 0.0},
    });
    counts.into_iter().for_each(|(key, value)| all[key] = value);
    console::print(format_args!("{all}\n"))
}

/// A folder stands for the images that are directly in it, by name. Also gives all else in it,
/// which is named to the user.
pub(super) fn expand_folders(paths: Vec<PathBuf>) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (mut images, mut passed_over) = (Vec::new(), Vec::new());
    for path in paths {
        if !path.is_dir() {
            images.push(path);
            continue;
        }
        let entries = path.read_dir().map_err(|error| about(&path, error))?.flatten();
        let mut found: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        found.sort();
        let before = images.len();
        for file in found {
            let Some(cause) = why_no_image(&file) else {
                images.push(file);
                continue;
            };
            console::remark(format_args!("passed over {}: {cause}", console::name(&file)));
            passed_over.push(file);
        }
        if images.len() == before {
            return Err(about(&path, "there are no images in this folder"));
        }
    }
    Ok((images, passed_over))
}

fn why_no_image(file: &Path) -> Option<&'static str> {
    if file.file_name()?.as_encoded_bytes().starts_with(b".") {
        Some("it is hidden")
    } else if !file.is_file() {
        Some("it is not a file")
    } else {
        foldwork_image::check_format(file)
            .err()
            .map(|_| "its name is not that of an image that can be read")
    }
}

/// Each image keeps its name, with `.png` added if that names no format. All are settled before
/// any is written, so that no result can land on an input that is yet to be read.
fn destinations(job: &Job, images: &[PathBuf], folder: &Path) -> Vec<Result<PathBuf>> {
    let mut taken: HashMap<PathBuf, &Path> = HashMap::new();
    let destination = |image| {
        let mut output = folder.join(Path::file_name(image).unwrap_or_default());
        if foldwork_image::check_format(&output).is_err() {
            output.as_mut_os_string().push(".png");
        }
        if let Some(first) = taken.get(&output) {
            let (output, first) = (console::name(&output), console::name(first));
            return Err(about(image, format_args!("{output} is taken by the result of {first}")));
        }
        taken.insert(output.clone(), image);
        job.check_output(&output).map(|()| output)
    };
    images.iter().map(PathBuf::as_path).map(destination).collect()
}

fn each_in_parallel<T: Send + Sync>(
    count: usize,
    threads: Option<usize>,
    work: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let threads = threads.or(std::thread::available_parallelism().ok().map(usize::from));
    let results: Vec<OnceLock<T>> = (0..count).map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let worker = || {
        while let n = next.fetch_add(1, Ordering::Relaxed)
            && n < count
        {
            results[n].get_or_init(|| work(n));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.unwrap_or(1).min(MAX_IMAGES_AT_ONCE).min(count) {
            // A kernel keeps its local tensors on the stack. With no thread to be had, fewer work.
            let _ = std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, worker);
        }
        worker();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
