//! Runs a filter on one image, or on a batch.

use super::{Protected, Run, batch, json};
use crate::arguments::{protect, split_name};
use crate::console::{self, Answer, Failure, Result};
use foldwork::{Filter, FilterCall, Filtered, Report, View};
use foldwork_data::Array;
use foldwork_image::{Picture, Samples, Source, Writer, WriterOptions};
use std::path::{Path, PathBuf};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Filters")]
pub(super) struct FilterArguments {
    /// Filter each FILE, or each image in a folder, into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "outputs")]
    out_dir: Option<PathBuf>,
    /// The seed of rand() [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// fore_color(), as #RRGGBB [default: black]
    #[arg(long, value_name = "COLOUR")]
    fore: Option<String>,
    /// back_color(), as #RRGGBB, and what a JPEG lays transparency on [default: white, and nothing]
    #[arg(long, value_name = "COLOUR")]
    back: Option<String>,
    /// The result's bits for each sample, 8 or 16 [default: the image's]
    #[arg(long, value_name = "BITS")]
    depth: Option<u32>,
    /// A JPEG's quality, from 1 to 100 [default: 95]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=100))]
    quality: Option<u8>,
}

impl FilterArguments {
    fn writer_options(&self) -> WriterOptions {
        let back = self.back.as_deref().and_then(|colour| foldwork_mfg::parse_colour(colour).ok());
        let levels = |[b, g, r, _]: [f32; 4]| [r, g, b].map(|share| (255.0 * share).round() as u8);
        WriterOptions { quality: self.quality, background: back.map(levels) }
    }

    pub(super) fn refuse_any(&self) -> Result<()> {
        if *self == FilterArguments::default() {
            return Ok(());
        }
        Err(Failure::new(
            "--out-dir, --seed, --fore, --back, --depth and --quality are only for image filters",
        ))
    }
}

/// A filter with its settings, and the files that it must not write over.
pub(crate) struct Job<'a> {
    call: FilterCall<'a>,
    protected: Protected,
    options: WriterOptions,
}

/// What is left to say of one file.
pub(crate) struct Done {
    /// Warnings, and the values of `@print_expr`.
    pub(super) remarks: Vec<String>,
    pub(super) report: Report,
}

pub(super) fn run(run: &Run) -> Result {
    if run.tables != Default::default() {
        return Err(Failure::new("--skip, --header and the like are only for tables"));
    }
    let filter = run.subject.open_filter(&run.options())?;
    let Inputs { mut images, layers } = Inputs::of(run)?;
    let output = single_output(run)?;
    let mut passed_over = Vec::new();
    if run.filters.out_dir.is_some() {
        (images, passed_over) = batch::expand_folders(images)?;
    }
    let package = Path::new(filter.file_name()).parent().unwrap_or(Path::new(""));
    let loaded: Vec<PathBuf> = filter.files().into_keys().map(|name| package.join(name)).collect();
    let sources = images.iter().chain(layers.iter().map(|(_, path)| path)).chain(&loaded);
    let protected = Protected::new(sources.map(PathBuf::as_path), run);
    let pictures = layers.iter().map(|(_, path)| read(path)).collect::<Result<Vec<_>>>()?;
    let mut call = configure(&filter, run)?;
    for ((layer, _), picture) in layers.iter().zip(&pictures) {
        call = call.layer(*layer, view(picture))?;
    }
    let job = Job { call, protected, options: run.filters.writer_options() };

    match (&images[..], &run.filters.out_dir) {
        ([], _) => {
            return Err(Failure::new(
                "a filter needs an image: foldwork run FILTER IMAGE --out PATH",
            ));
        }
        ([_, _, ..], None) => return Err(Failure::new("several images need --out-dir DIR")),
        ([folder], None) if folder.is_dir() => {
            return Err(about(folder, "a folder of images needs --out-dir DIR"));
        }
        (_, None) if output.is_none() && !run.json => {
            return Err(Failure::new("the result needs a place: give --out PATH or --out-dir DIR"));
        }
        _ => output.iter().try_for_each(|output| job.check_output(output))?,
    }
    let start = std::time::Instant::now();
    filter.compile()?.iter().for_each(console::remark);
    let compile = start.elapsed();
    if let Some(folder) = &run.filters.out_dir {
        return batch::run(&job, &images, &passed_over, folder, compile, run);
    }
    let (Done { remarks, mut report }, image) = match output {
        Some(output) => (job.apply(&images[0], output)?, None),
        None => {
            let (done, image) = job.apply_to(&read(&images[0])?, &images[0])?;
            (done, Some(image))
        }
    };
    remarks.iter().for_each(console::remark);
    report.compile += compile;
    super::name_device(&report, run);
    if run.json { print_json(image.as_ref(), &report) } else { Ok(Answer::Yes) }
}

struct Inputs {
    images: Vec<PathBuf>,
    layers: Vec<(i32, PathBuf)>,
}

impl Inputs {
    fn of(run: &Run) -> Result<Inputs> {
        let mut inputs =
            Inputs { images: run.files.iter().map(PathBuf::from).collect(), layers: vec![] };
        for typed in &run.inputs {
            let refuse = |why| Failure::new(format_args!("--in {}: {why}", typed.display()));
            let named = split_name(typed).and_then(|(name, path)| match name {
                "input" => Some((0, path)),
                _ => Some((name.strip_prefix("layer")?.parse().ok()?, path)),
            });
            match named.ok_or_else(|| refuse("expected layer1=PATH, layer-1=PATH or the like"))? {
                (0, path) => inputs.images.push(path.into()),
                (layer, _) if inputs.layers.iter().any(|&(given, _)| given == layer) => {
                    return Err(refuse("this layer is given twice"));
                }
                (layer, path) => inputs.layers.push((layer, path.into())),
            }
        }
        Ok(inputs)
    }
}

fn single_output(run: &Run) -> Result<Option<&Path>> {
    let path = match &run.outputs[..] {
        [] => return Ok(None),
        [typed] => split_name(typed)
            .filter(|(name, _)| *name == "result")
            .map_or(&**typed, |named| named.1),
        _ => return Err(Failure::new("a filter has one result, so it takes one --out")),
    };
    if run.json && path == "-" {
        return Err(Failure::new("--json and `--out -` both need standard output"));
    }
    protect(&run.subject.program, path.as_ref())?;
    Ok(Some(path.as_ref()))
}

fn configure<'a>(filter: &'a Filter, run: &Run) -> Result<FilterCall<'a>> {
    let mut call = run.subject.filter_call(filter)?.seed(run.filters.seed.unwrap_or(0));
    if let Some(colour) = &run.filters.fore {
        call = call.fore(colour).map_err(|error| Failure::new(format_args!("--fore: {error}")))?;
    }
    if let Some(bits) = run.filters.depth {
        call = call.depth(bits).map_err(|error| Failure::new(format_args!("--depth: {error}")))?;
    }
    if let Some(colour) = &run.filters.back {
        call = call.back(colour).map_err(|error| Failure::new(format_args!("--back: {error}")))?;
    }
    Ok(call)
}

impl<'a> Job<'a> {
    pub(crate) fn with_defaults(call: FilterCall<'a>) -> Job<'a> {
        Job { call, protected: Protected::default(), options: WriterOptions::default() }
    }

    pub(super) fn check_output(&self, output: &Path) -> Result<()> {
        self.protected.check(output)?;
        foldwork_image::check_format(output).map_err(|error| Failure::cannot_write(output, error))
    }

    /// Filters each page or frame of a file.
    pub(crate) fn apply(&self, input: &Path, output: &Path) -> Result<Done> {
        let source = Source::open(input).map_err(|error| about(input, error))?;
        let unwritable = |error| Failure::cannot_write(output, error);
        let mut writer = Writer::new(output, self.options).map_err(unwritable)?;
        let (mut pictures, mut all) = (source.pictures().peekable(), None::<Done>);
        loop {
            let picture = pictures.next().ok_or_else(|| about(input, "it holds no image"))?;
            let picture = picture.map_err(|error| about(input, error))?;
            let (done, image) = self.apply_to(&picture, input)?;
            let done = all.take().into_iter().fold(done, |next, all| all.and(next));
            // The input makes room for what is written.
            let Picture { width, height, samples: spent, metadata } = picture;
            drop(spent);
            let result = Picture { width, height, samples: samples(&image), metadata };
            if pictures.peek().is_none() {
                return console::written(output, writer.finish(&result)).map(|_| done);
            }
            writer.push(&result).map_err(unwritable)?;
            all = Some(done);
        }
    }

    fn apply_to(&self, picture: &Picture, input: &Path) -> Result<(Done, foldwork::Array)> {
        let filtered = self.call.apply(view(picture)).map_err(|error| about(input, error))?;
        let Filtered { image, prints, warning, report, .. } = filtered;
        let warning = warning.map(|cause| format!("warning: {cause}; --depth 8 reduces the depth"));
        let prints = prints.iter().map(|(text, value)| format!("{text} = {value}"));
        Ok((Done { remarks: warning.into_iter().chain(prints).collect(), report }, image))
    }
}

impl Done {
    /// Adds up the times. A remark is not repeated from one page to the next.
    pub(super) fn and(mut self, mut next: Done) -> Done {
        if !self.remarks.ends_with(&next.remarks) {
            self.remarks.append(&mut next.remarks);
        }
        let (total, next) = (&mut self.report, next.report);
        total.compile += next.compile;
        total.kernel += next.kernel;
        total.transfer = total.transfer.zip(next.transfer).map(|(a, b)| a + b);
        total.instructions = total.instructions.zip(next.instructions).map(|(a, b)| a + b);
        self
    }
}

pub(crate) fn about(path: &Path, error: impl std::fmt::Display) -> Failure {
    Failure::new(format_args!("{}: {error}", console::name(path)))
}

fn read(path: &Path) -> Result<Picture<'static>> {
    foldwork_image::read(path).map_err(|error| about(path, error))
}

pub(crate) fn view<'a>(picture: &'a Picture) -> View<'a> {
    let (bytes, element) = picture.bytes();
    View::from_bytes(bytes, element.into(), &picture.shape())
}

pub(crate) fn samples(image: &foldwork::Array) -> Samples<'_> {
    match image.as_slice::<u8>() {
        Some(samples) => Samples::U8(samples.into()),
        None => Samples::U16(image.as_slice().unwrap_or_default().into()),
    }
}

fn print_json(image: Option<&foldwork::Array>, report: &Report) -> Result {
    let copy = |image: &foldwork::Array| {
        let fill = |bytes: &mut [u8]| bytes.copy_from_slice(image.bytes());
        Array::build(image.shape().to_vec(), image.element().into(), fill).map(|a| ("result", a))
    };
    json::print(image.map(copy).transpose().map_err(Failure::new)?.as_slice(), report, &[])
}
