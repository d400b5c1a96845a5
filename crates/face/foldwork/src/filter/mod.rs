//! Image filters. An image is an array of shape height x width x 4, RGBA, of `u8` or `u16`.

mod call;
mod costs;
#[cfg(feature = "gpu")]
mod device;
mod pixels;

pub use call::{FilterCall, Filtered};

use crate::program::not_found;
use crate::target::{self, Compiled};
use crate::{Error, Format, Options, Order, catalog, plan};
use foldwork_image::{MAX_PIXELS, Picture, count_pixels, decode};
use foldwork_ir::{Kernel, Stmt, each_stmt_mut};
use foldwork_mfg::{self as mfg, Depth, Origin, Package};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::OnceLock;

/// An MFG filter. It compiles when it is first applied, once for all settings and image sizes.
pub struct Filter {
    package: Package,
    filter: mfg::Filter,
    options: Options,
    /// What each `load` brings in, by the name of its buffer.
    loaded: BTreeMap<String, Picture<'static>>,
    /// The kernel, and the one for 16-bit images if there is another.
    compiled: [OnceLock<Result<Compiled, Error>>; 2],
}

/// Something that a filter lets its user set.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Control {
    /// The name that sets it.
    pub name: String,
    /// In the user's language, where the filter has a translation.
    pub label: String,
    /// The values that it takes, such as "a whole number from 1 to 300".
    pub takes: String,
    /// As it would be typed.
    pub default: String,
}

impl Filter {
    /// Opens a `.mfg` file, a project folder, a `.mar` archive, or else a name in the [`catalog`].
    pub fn open(filter: impl AsRef<Path>, options: &Options) -> Result<Filter, Error> {
        let path = filter.as_ref();
        match catalog::find(path) {
            Some(entry) => Filter::from_source(entry.file(), entry.text(), options),
            None if !path.exists() => Err(not_found(path)),
            None => Filter::new(Package::open(path).map_err(Error::usage)?, options),
        }
    }

    /// Reads source text, which can `load` nothing. `file_name` is what messages call it.
    pub fn from_source(file_name: &str, text: &str, options: &Options) -> Result<Filter, Error> {
        Filter::new(Package::from_text(file_name, text), options)
    }

    /// Remakes a filter from its [`Filter::file_name`], [`Filter::text`] and [`Filter::files`].
    pub fn from_files(
        file_name: &str,
        text: &str,
        files: BTreeMap<String, Vec<u8>>,
        options: &Options,
    ) -> Result<Filter, Error> {
        Filter::new(Package::from_files(file_name, text, files), options)
    }

    fn new(package: Package, options: &Options) -> Result<Filter, Error> {
        options.check()?;
        if options.precision.is_some() || options.function.is_some() {
            return Err(Error::usage("a filter has no choice of type or of function"));
        }
        let filter = mfg::compile(&package, &user_language())
            .map_err(|errors| Error::program(package.source(), &errors))?;
        let loaded = load(package.source().name(), &filter)?;
        Ok(Filter {
            package,
            filter,
            options: options.clone(),
            loaded,
            compiled: Default::default(),
        })
    }

    /// The name by which messages call it.
    pub fn file_name(&self) -> &str {
        self.package.source().name()
    }

    /// Its source text.
    pub fn text(&self) -> &str {
        self.package.source().text()
    }

    /// The other files that it reads, by name: what it `load`s, and its translations.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let loaded = images(&self.filter).filter_map(|image| match &image.origin {
            Origin::File { name, bytes, .. } => Some((name.clone(), bytes.clone())),
            Origin::Layer(_) => None,
        });
        let name = "strings.json";
        loaded.chain(self.package.read(name).map(|bytes| (name.to_owned(), bytes))).collect()
    }

    /// Its `@title`.
    pub fn title(&self) -> Option<&str> {
        self.filter.title.as_deref()
    }

    /// Its parameters, in declared order.
    pub fn controls(&self) -> Vec<Control> {
        let control = |each: &mfg::Parameter| Control {
            name: each.name.clone(),
            label: each.label.clone(),
            takes: each.widget.to_string(),
            default: each.default.to_string(),
        };
        self.filter.parameters.iter().map(control).collect()
    }

    /// The same with their widgets, for this workspace's own tools. Not a stable interface.
    #[doc(hidden)]
    pub fn parameters(&self) -> &[mfg::Parameter] {
        &self.filter.parameters
    }

    /// The layers that it reads, in ascending order: 0 is the image, 1 the layer above it.
    pub fn layers(&self) -> Vec<i32> {
        let layers = images(&self.filter).filter_map(|image| match image.origin {
            Origin::Layer(layer) => Some(layer),
            Origin::File { .. } => None,
        });
        layers.collect::<BTreeSet<i32>>().into_iter().collect()
    }

    /// What the checks doubt, each beginning with `warning:`.
    pub fn warnings(&self) -> Vec<String> {
        plan::render(self.package.source(), &self.filter.warnings)
    }

    /// Says what each loop became, which idioms were recognised, and what each tensor costs.
    pub fn explain(&self) -> Result<String, Error> {
        let (kernel, source) = (self.kernel(&self.filter), self.package.source());
        Ok(target::explain(kernel, source, self.order(), &self.options)? + &costs::describe(self)?)
    }

    /// The kernel as text. Of a filter with a result of each depth, it is the one for 8 bits.
    pub fn emit(&self, format: Format) -> Result<String, Error> {
        target::emit(self.kernel(&self.filter), format, &self.options)
    }

    /// Compiles now, and not at the first image. Gives what the target has to warn of. A second
    /// kernel for 16 bits waits for its first image.
    pub fn compile(&self) -> Result<&[String], Error> {
        Ok(&self.compiled(Depth::U8)?.1.warnings)
    }

    /// Starts from the default settings.
    pub fn call(&self) -> FilterCall<'_> {
        FilterCall {
            filter: self,
            settings: mfg::Settings::default(),
            layers: BTreeMap::new(),
            depth: None,
        }
    }

    fn order(&self) -> Order {
        self.options.order.unwrap_or(Order::Sequential)
    }

    fn kernel(&self, filter: &mfg::Filter) -> Kernel {
        let mut kernel = filter.kernel.clone();
        each_stmt_mut(&mut kernel.body, &mut |stmt| {
            if let Stmt::Fold(fold) = stmt {
                fold.order = self.order().to_ir();
            }
        });
        kernel
    }

    /// The filter that serves results of a depth, and its kernel.
    fn compiled(&self, depth: Depth) -> Result<(&mfg::Filter, &Compiled), Error> {
        let deep = self.filter.deep.as_deref().filter(|_| depth == Depth::U16);
        let filter = deep.unwrap_or(&self.filter);
        let compile = || Compiled::new(self.kernel(filter), self.order(), &self.options);
        let compiled = self.compiled[usize::from(deep.is_some())].get_or_init(compile);
        Ok((filter, compiled.as_ref().map_err(Error::clone)?))
    }
}

impl std::fmt::Debug for Filter {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Filter").field(&self.file_name()).finish()
    }
}

/// What the kernels of both depths read, each once.
fn images(filter: &mfg::Filter) -> impl Iterator<Item = &mfg::Image> + Clone {
    let is_new = |image: &&mfg::Image| filter.images.iter().all(|own| own.buffer != image.buffer);
    filter.images.iter().chain(filter.deep.iter().flat_map(|deep| &deep.images).filter(is_new))
}

/// Decodes each file that `filter` loads, if all together are within the limit of one image.
fn load(program: &str, filter: &mfg::Filter) -> Result<BTreeMap<String, Picture<'static>>, Error> {
    let files = images(filter).filter_map(|image| match &image.origin {
        Origin::File { name, bytes, .. } => Some((&image.buffer, name, bytes)),
        Origin::Layer(_) => None,
    });
    let refusal = |name: &str, cause| Error::usage(format_args!("{program}: {name}: {cause}"));
    let mut pixels = 0;
    for (_, name, bytes) in files.clone() {
        pixels += count_pixels(bytes).map_err(|error| refusal(name, error.to_string()))?;
        if pixels > MAX_PIXELS {
            let cause =
                format!("the loaded pictures together pass the limit of {MAX_PIXELS} pixels");
            return Err(refusal(name, cause));
        }
    }
    let decoded = files.map(|(buffer, name, bytes)| {
        Ok((buffer.clone(), decode(bytes).map_err(|error| refusal(name, error.to_string()))?))
    });
    decoded.collect()
}

/// The language of messages, by POSIX's order of precedence.
fn user_language() -> String {
    let mut values = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().flat_map(std::env::var);
    values.find(|value| !value.is_empty()).unwrap_or_default()
}
