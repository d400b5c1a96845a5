//! Many images into a folder. One that fails does not stop the rest.

use super::images::{Job, about};
use super::{Run, json};
use crate::console::{self, Answer, Failure, Result};
use foldwork::Report;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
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
        let filtered = job.apply(&images[n], Some(output))?;
        for (text, value) in &filtered.prints {
            bar.suspend(|| {
                console::remark(format_args!("{}: {text} = {value}", images[n].display()))
            });
        }
        Ok(filtered.report)
    };
    let reports = each_in_parallel(images.len(), run.threads, |n| {
        let report = filter(n).map_err(|Failure(message)| bar.suspend(|| console::remark(message)));
        bar.inc(1);
        report.ok()
    });
    bar.finish_and_clear();

    let failed = images.iter().zip(&reports).filter(|(_, report)| report.is_none());
    let failed: Vec<_> = failed.map(|(image, _)| image.to_string_lossy()).collect();
    let done = images.len() - failed.len();
    if let Some(first) = reports.iter().flatten().next() {
        let mut total: Report = first.clone();
        total.compile = reports.iter().flatten().fold(compile, |sum, report| sum + report.compile);
        total.transfer = reports.iter().flatten().map(|report| report.transfer).sum();
        total.kernel = reports.iter().flatten().map(|report| report.kernel).sum();
        total.instructions = reports.iter().flatten().map(|report| report.instructions).sum();
        super::name_device(&total, run);
        if run.json {
            json::print(&[], &total, &[("written", json!(done)), ("failed", json!(failed))])?;
        }
    }
    let summary = format!("wrote {done} of {} images to {}", images.len(), folder.display());
    if !failed.is_empty() {
        return Err(Failure::new(summary));
    }
    console::remark(summary);
    Ok(Answer::Yes)
}

/// A folder stands for the images that are directly in it, by name.
pub(super) fn expand_folders(paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut images = Vec::new();
    for path in paths {
        if !path.is_dir() {
            images.push(path);
            continue;
        }
        let entries = path.read_dir().map_err(|error| about(&path, error))?.flatten();
        let visible = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
        let mut found: Vec<PathBuf> = visible.map(|entry| entry.path()).collect();
        found.retain(|file| file.is_file() && foldwork_image::check_format(file).is_ok());
        if found.is_empty() {
            return Err(about(&path, "there are no images in this folder"));
        }
        found.sort();
        images.extend(found);
    }
    Ok(images)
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
            let (output, first) = (output.display(), first.display());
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
