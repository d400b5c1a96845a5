//! Compiles filters and runs them.

use foldwork_ir::{Arguments, Kernel, Value, Verified};
use foldwork_mfg::{Depth, Filter, Origin, Package, Settings, compile};
use foldwork_native::{Compiler, Library};
use foldwork_passes::pipeline::{self, Target};

pub(crate) fn filter(program: &str) -> Filter {
    let package = Package::from_text("test.mfg", program);
    compile(&package, "en").unwrap_or_else(|errors| panic!("{}", package.source().render(&errors)))
}

/// The diagnostics as the user reads them.
pub(crate) fn errors(program: &str) -> String {
    let package = Package::from_text("test.mfg", program);
    let errors = compile(&package, "en").err().unwrap_or_else(|| panic!("no error in\n{program}"));
    package.source().render(&errors)
}

/// A filter that prints the first `length` elements of `body`, computed within a tensor.
pub(crate) fn probe(prelude: &str, body: &str, length: usize) -> String {
    let prints: String = (0..length).map(|n| format!("@print_expr(probed(0).{n})\n")).collect();
    format!(
        "{prelude}\n@bounds(1)\ndef probed |_| {{\n{body}\n}}\n{prints}def result_u8 |x, y| {{ input_u8(x, y) }}"
    )
}

pub(crate) fn value(prelude: &str, body: &str, expected: &str) {
    let program = probe(prelude, body, expected.split(',').count());
    assert_eq!(Run::new(&program).printed(), expected, "{body}");
}

pub(crate) fn values(cases: &[(&str, &str)]) {
    cases.iter().for_each(|(body, expected)| value("", body, expected));
}

/// Reads each expression's type from the error of passing it where it cannot go.
pub(crate) fn types(cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        let text = errors(&probe("fn sink |v: u32v4| { v }", &format!("sink({body})"), 0));
        assert!(text.contains(&format!("found `{expected}`")), "{body}\n{text}");
    }
}

/// Pixels are B, G, R, A, as a filter sees them.
#[derive(Debug, PartialEq)]
pub(crate) struct Picture {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<[u8; 4]>,
}

impl Picture {
    pub(crate) fn new(
        width: usize,
        height: usize,
        mut pixel: impl FnMut(usize, usize) -> [u8; 4],
    ) -> Picture {
        Picture {
            width,
            height,
            pixels: (0..width * height).map(|n| pixel(n % width, n / width)).collect(),
        }
    }

    /// Random levels, with many ties and many at either end.
    pub(crate) fn noise(width: usize, height: usize) -> Picture {
        let mut state = (width * 31 + height) as u32;
        let mut level = || {
            state = state.wrapping_mul(1664525).wrapping_add(1013904223);
            [0, 255, 128, (state >> 16) as u8][(state as usize >> 29).min(3)]
        };
        Picture::new(width, height, |_, _| [level(), level(), level(), level()])
    }

    fn words(&self, depth: Depth) -> Vec<u64> {
        let rgba = self.pixels.iter().flat_map(|&[b, g, r, a]| [r, g, b, a]);
        let bytes: Vec<u8> =
            rgba.flat_map(|level| vec![level; 1 + usize::from(depth == Depth::U16)]).collect();
        let mut words = vec![0; self.pixels.len()];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(&bytes);
        words
    }
}

pub(crate) struct Run {
    pub filter: Filter,
    pub settings: Settings,
    kernel: Verified,
    /// Absent for the interpreter.
    library: Option<Library>,
}

impl Run {
    pub(crate) fn new(program: &str) -> Run {
        Run::after(program, |_| {})
    }

    pub(crate) fn after(program: &str, pass: impl FnOnce(&mut Kernel)) -> Run {
        let mut filter = filter(program);
        pass(&mut filter.kernel);
        let kernel = filter.kernel.clone().verify().unwrap();
        Run { filter, settings: Settings::default(), kernel, library: None }
    }

    /// Through every pass and the C compiler.
    pub(crate) fn on_cpu(program: &str) -> Run {
        Run::compiled(program, &Target::Cpu.passes())
    }

    pub(crate) fn compiled(program: &str, passes: &[pipeline::Pass]) -> Run {
        let run = Run::after(program, |kernel| passes.iter().for_each(|pass| (pass.run)(kernel)));
        let compiler = Compiler::from_env().unwrap().with_cache(None);
        Run { library: Some(compiler.build(&foldwork_cpu::emit(&run.kernel)).unwrap()), ..run }
    }

    pub(crate) fn on(&self, picture: &Picture) -> Picture {
        let bgra = |word: u64| [16, 8, 0, 24].map(|shift| (word >> shift) as u8);
        Picture { pixels: self.raw(picture).into_iter().map(bgra).collect(), ..*picture }
    }

    /// The result's pixels as they lie in memory.
    pub(crate) fn raw(&self, picture: &Picture) -> Vec<u64> {
        self.outputs(picture).unwrap()[0].iter().map(|pixel| pixel.bits()).collect()
    }

    pub(crate) fn printed(&self) -> String {
        let outputs = self.outputs(&Picture::noise(1, 1)).unwrap();
        outputs[1..].iter().map(|print| print[0].to_string()).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn failure(&self) -> String {
        self.outputs(&Picture::noise(1, 1)).unwrap_err()
    }

    /// Only layer 0 is present.
    fn outputs(&self, picture: &Picture) -> Result<Vec<Vec<Value>>, String> {
        let kernel = &self.kernel;
        let named =
            self.filter.arguments(picture.width as u32, picture.height as u32, &self.settings);
        let params: Vec<Value> = named.into_iter().map(|(_, value)| value).collect();
        let length = |buffer| kernel.byte_length(buffer, &params).unwrap();
        let layer = |image: &foldwork_mfg::Image| match image.origin {
            Origin::Layer(0) => picture.words(image.depth),
            _ => vec![0; picture.pixels.len()],
        };
        let inputs: Vec<Vec<u64>> = self.filter.images.iter().map(layer).collect();
        let mut outputs = vec![vec![0_u64; picture.pixels.len()]; kernel.outputs().count()];
        let mut arguments = Arguments {
            params: params.clone(),
            inputs: inputs
                .iter()
                .zip(kernel.inputs())
                .map(|(words, id)| &bytemuck::cast_slice(words)[..length(id)])
                .collect(),
            outputs: outputs
                .iter_mut()
                .zip(kernel.outputs())
                .map(|(words, id)| &mut bytemuck::cast_slice_mut(words)[..length(id)])
                .collect(),
        };
        match &self.library {
            Some(library) => {
                library.call(kernel, &mut arguments, 2).map_err(|error| error.to_string())?
            }
            None => {
                foldwork_interp::run(kernel, &mut arguments).map_err(|error| error.to_string())?
            }
        }
        let read = |(bytes, id): (&&mut [u8], foldwork_ir::BufferId)| {
            (0..).map_while(|n| Value::read(kernel.arena[id].ty, bytes, n)).collect()
        };
        Ok(arguments.outputs.iter().zip(kernel.outputs()).map(read).collect())
    }
}

/// The passes that rewrite idioms.
pub(crate) fn idioms(kernel: &mut foldwork_ir::Kernel) {
    for name in ["constants", "locals"] {
        (pipeline::pass(name).unwrap().run)(kernel);
    }
}
