//! Filters on image files.

use crate::bench::Bench;
use foldwork_image::{Picture, Samples, Source, Writer};
use serde_json::json;

const INVERT: &str = "def result_u8 |x, y| {
  let [b, g, r, a] = i32(input_u8(x, y))
  u8[255 - b, 255 - g, 255 - r, a]
}";

/// One row of pixels.
fn save(bench: &Bench, name: &str, samples: Samples) {
    let width = match &samples {
        Samples::U8(samples) => samples.len() / 4,
        Samples::U16(samples) => samples.len() / 4,
    };
    std::fs::create_dir_all(bench.path(name).parent().unwrap()).unwrap();
    let picture = Picture { width, height: 1, samples, metadata: Default::default() };
    foldwork_image::write(&bench.path(name), &picture).unwrap();
}

fn bytes(samples: &[u8]) -> Samples<'_> {
    Samples::U8(samples.into())
}

fn load(bench: &Bench, name: &str) -> Samples<'static> {
    foldwork_image::read(&bench.path(name)).unwrap().samples
}

#[test]
fn an_image_goes_through_a_file_a_folder_or_a_pipe() {
    let bench = Bench::new();
    bench.write("project/invert.mfg", INVERT);
    save(&bench, "in.png", bytes(&[10, 20, 30, 40, 0, 255, 1, 255]));
    bench.ok("foldwork run project/invert.mfg in.png --out a.tiff");
    bench.ok("foldwork run project in.png --out b.npy");
    bench.ok("cat in.png | foldwork run project - --out - > c.png");
    for name in ["a.tiff", "b.npy", "c.png"] {
        assert_eq!(load(&bench, name), bytes(&[245, 235, 225, 40, 255, 0, 254, 255]), "{name}");
    }
    bench.refuses("foldwork run project in.png", &["--out"]);
    bench.refuses("foldwork run project in.png --out a.heic", &["a.heic", ".png"]);
    bench.refuses("foldwork run project in.png --out ./in.png", &["--force"]);
    bench.ok("foldwork run project in.png --out in.png --force");
    assert_eq!(load(&bench, "in.png"), load(&bench, "c.png"));
    bench.refuses("foldwork run sum --seed 1", &["only for image filters"]);
}

#[test]
fn depths_are_converted_and_layers_and_loaded_files_are_read() {
    let bench = Bench::new();
    bench.write(
        "p/mix.mfg",
        "def stamp by load(\"stamp.png\")
        def result_u16 |x, y| {
          u16[i32(input_u16(x, y).x), i32(input_u8[1](x, y).x), i32(stamp(1, 0).x), stamp.extent(0)]
        }",
    );
    save(&bench, "p/stamp.png", bytes(&[0, 0, 1, 255, 0, 0, 9, 255, 0, 0, 1, 255]));
    save(&bench, "in.png", bytes(&[0, 0, 2, 255]));
    save(&bench, "above.png", Samples::U16(vec![0, 0, 0x07ff, 1].into()));
    bench.ok("foldwork run p in.png --in layer1=above.png --depth 16 --out out.png");
    assert_eq!(load(&bench, "out.png"), Samples::U16(vec![9, 7, 2 * 257, 3].into()));
    assert_eq!(
        bench.json("foldwork run p in.png --depth 16")["outputs"],
        json!({"result": [[[9, 0, 514, 3]]]})
    );
    bench.refuses("foldwork run p in.png --in layer1=p/stamp.png --json", &["layer 1 is 3 by 1"]);
    bench.refuses("foldwork run p in.png --in layer-1=in.png --json", &["no extra layer `-1`"]);
    bench.refuses("foldwork run p in.png --out p/stamp.png", &["--force"]);
}

#[test]
fn explain_says_what_became_of_a_histogram() {
    let text = Bench::new().ok("foldwork explain histogram_median");
    assert!(text.contains("is never built") && text.contains("vector lanes"), "{text}");
}

#[test]
fn huge_pictures_are_refused_from_their_headers() {
    let bench = Bench::new();
    let loads = "def a by load(\"big.bmp\")\ndef b by load(\"big.bmp\")";
    bench.write("two.mfg", format!("{loads}\ndef result_u8 |x, y| {{ a(x, y) }}"));
    save(&bench, "big.bmp", bytes(&[0; 4]));
    let mut file = std::fs::read(bench.path("big.bmp")).unwrap();
    file[18..26].copy_from_slice([16_000_u32.to_le_bytes(); 2].as_flattened());
    std::fs::write(bench.path("big.bmp"), file).unwrap();
    bench.refuses("foldwork check two.mfg", &["big.bmp", "together pass the limit"]);
    if cfg!(target_os = "linux") {
        let line = "ulimit -v 900000; foldwork run median3 big.bmp --target interp --out a.png";
        bench.refuses(line, &["not enough memory for an image of 16000 by 16000"]);
    }
}

#[test]
fn every_kind_of_setting_arrives_without_recompiling() {
    let bench = Bench::new();
    bench.write("cc.sh", "echo ran >> log; exec cc \"$@\"").write(
        "all.mfg",
        "@title \"All\"
        @param_i32 n(SLIDER, label=\"Count\", min=1, max=9, init=2)
        @param_i32 mode(DROPDOWN, label=\"Mode\", items=[\"Soft\", \"Very hard\"])
        @param_pos at(POINTER, label=\"Centre\")
        @param_f32v4 tint(COLOR_PICKER, label=\"Tint\")
        @print_expr(n * 2)
        def result_u8 |x, y| {
          let host = fore_color().z + 2.0 * back_color().z
          u8[n + 10 * mode, i32(at.y * 100.0), i32(tint.z + 4.0 * host), i32(rand() * 255.0)]
        }",
    );
    save(&bench, "in.png", bytes(&[0; 4]));
    let line = "XDG_CACHE_HOME=$PWD CC='sh cc.sh' foldwork run all.mfg in.png";
    let pixel =
        |more: &str| bench.json(&format!("{line} {more}"))["outputs"]["result"][0][0].clone();
    let usual = pixel("");
    let set = pixel(
        "--set n=7 --set 'mode=Very hard' --set at=0.5,0.25 --set 'tint=#00ff00' --seed 5 \
         --fore '#ff0000' --back '#00ffff'",
    );
    assert_eq!([&usual[0], &usual[1], &usual[2]], [9, 50, 2]);
    assert_eq!([&set[0], &set[1], &set[2]], [4, 25, 17]);
    assert_ne!(usual[3], set[3]);
    assert_eq!(bench.read("log"), "ran\n");
    assert_eq!(bench.run(&format!("{line} --out out.png")).err, "n * 2 = 4\n");
    bench.refuses(&format!("{line} --set n=10 --json"), &["from 1 to 9"]);
    let listed = bench.ok("foldwork check all.mfg");
    for part in ["All", "n = 2", "Count", "from 1 to 9", "Very hard"] {
        assert!(listed.contains(part), "{listed}");
    }
}

#[test]
fn a_batch_goes_on_past_a_bad_image_and_spares_its_inputs() {
    let bench = Bench::new();
    bench.write("invert.mfg", INVERT).write("in/b.png", "not an image").write("in/notes.txt", "");
    for name in ["in/a.png", "in/c.webp", "more/a.png"] {
        save(&bench, name, bytes(&[1, 2, 3, 4]));
    }
    let line = "foldwork run invert.mfg in more/a.png --out-dir new/out";
    bench.refuses(line, &["in/b.png: this is not", "more/a.png: new/out/a.png is taken", "2 of 4"]);
    assert_eq!(bench.ok("ls -A new/out"), "a.png\nc.webp\n");
    assert_eq!(load(&bench, "new/out/c.webp"), bytes(&[254, 253, 252, 4]));
    bench.refuses("foldwork run invert.mfg more --out-dir more", &["--force"]);
    assert_eq!(load(&bench, "more/a.png"), bytes(&[1, 2, 3, 4]));
    assert_eq!(bench.json("foldwork run invert.mfg more --out-dir more --force")["written"], 1);
    bench.refuses("foldwork run invert.mfg in/a.png in/c.webp --out a.png", &["--out-dir"]);
}

#[test]
fn a_power_of_the_row_compiles_in_little_memory() {
    let bench = Bench::new();
    // A sum in tree order keeps the pixels' loop scalar.
    let n = "i32(rsum(0..<x + 2) |i| { f32(input_u8(i, y).x) })";
    bench.write("power.mfg", format!("def result_u8 |x, y| {{ u8(vec4((y + 3) ^ {n})) }}"));
    save(&bench, "in.png", bytes(&[2, 2, 2, 2]));
    bench.ok(
        "CC='prlimit --as=1000000000 cc' foldwork run power.mfg in.png --order tree --out out.png",
    );
    assert_eq!(load(&bench, "out.png"), bytes(&[81; 4]));
}

#[test]
fn an_unused_random_number_changes_no_targets_tree() {
    let bench = Bench::new();
    bench.write(
        "sum.mfg",
        "def result_u16 |x, y| {
          let s = rsum(0..<999) |i| { rsum(0..<2) |j| { [rand(), 1 / f32(i + j + 3)].y } }
          u16(vec4(i32(s * 2097152.0)))
        }",
    );
    save(&bench, "in.png", bytes(&[0; 4]));
    let [cpu, interp] = ["cpu", "interp"].map(|target| {
        bench
            .json(&format!("foldwork run sum.mfg in.png --depth 16 --order tree --target {target}"))
            ["outputs"]
            .clone()
    });
    assert_eq!(cpu, interp);
}

#[test]
fn a_batch_names_what_it_passes_over_and_prints_json_if_all_fail() {
    let bench = Bench::new();
    bench
        .write("invert.mfg", INVERT)
        .write("in/a.png", "no")
        .write("in/b.heic", "")
        .write("in/c/d", "");
    let outcome = bench.run("foldwork run invert.mfg in --out-dir out --json");
    assert!(
        outcome.err.contains("passed over in/b.heic") && outcome.status == Some(2),
        "{outcome:?}"
    );
    let report: serde_json::Value = serde_json::from_str(&outcome.out).unwrap();
    let lists = json!([report["written"], report["failed"], report["skipped"], report["target"]]);
    assert_eq!(lists, json!([0, ["in/a.png"], ["in/b.heic", "in/c"], "cpu"]));
}

#[test]
fn the_result_has_the_images_depth() {
    let bench = Bench::new();
    bench
        .write("invert.mfg", INVERT)
        .write("same.mfg", "def result_u16 |x, y| { input_u16(x, y) }");
    let deep = |samples: [u16; 4]| Samples::U16(samples.to_vec().into());
    save(&bench, "deep.png", deep([1, 300, 40_001, 65_535]));
    save(&bench, "shallow.png", bytes(&[1, 2, 3, 4]));
    for (line, expected, is_warned) in [
        ("median3 deep.png", deep([1, 300, 40_001, 65_535]), false),
        ("median3 deep.png --depth 8", bytes(&[0, 1, 156, 255]), false),
        ("invert.mfg deep.png", deep([255, 254, 99, 255].map(|level| 257 * level)), true),
        ("invert.mfg deep.png --depth 8", bytes(&[255, 254, 99, 255]), false),
        ("same.mfg shallow.png", bytes(&[1, 2, 3, 4]), false),
    ] {
        let said = bench.run(&format!("foldwork run {line} --target interp --out out.png")).err;
        assert_eq!(
            (load(&bench, "out.png"), said.contains("--depth 8")),
            (expected, is_warned),
            "{line}"
        );
    }
}

#[test]
fn every_frame_is_filtered_or_the_file_is_refused() {
    let bench = Bench::new();
    bench.write("invert.mfg", INVERT);
    let frame = |level: u8| {
        let samples = Samples::U8(vec![level, 0, 0, 255].into());
        Picture { width: 1, height: 1, samples, metadata: Default::default() }
    };
    let path = bench.path("in.tif");
    let mut writer = Writer::new(&path, Default::default()).unwrap();
    writer.push(&frame(1)).and_then(|()| writer.finish(&frame(2))).unwrap();
    for name in ["out.tif", "out.png", "out.gif"] {
        bench.ok(&format!("foldwork run invert.mfg in.tif --out {name}"));
        let source = Source::open(&bench.path(name)).unwrap();
        let found: Vec<_> = source.pictures().map(|picture| picture.unwrap().samples).collect();
        assert_eq!(found, [bytes(&[254, 255, 255, 255]), bytes(&[253, 255, 255, 255])], "{name}");
    }
    for rest in ["--out a.jpg", "--out a.webp", "--out a.npy", "--json"] {
        bench.refuses(
            &format!("foldwork run invert.mfg in.tif {rest}"),
            &["several pages or frames"],
        );
    }
}

#[test]
fn a_jpeg_takes_transparency_only_on_a_background() {
    let bench = Bench::new();
    bench.write("invert.mfg", INVERT);
    save(&bench, "in.png", bytes(&[255, 255, 255, 0]));
    bench.refuses("foldwork run invert.mfg in.png --out a.jpg", &["transparency", "--back"]);
    bench.ok("foldwork run invert.mfg in.png --out a.jpg --back '#c86400' --quality 100");
    let Samples::U8(found) = load(&bench, "a.jpg") else { panic!("a JPEG has 8 bits") };
    assert!(found.iter().zip([200, 100, 0, 255]).all(|(a, b)| a.abs_diff(b) <= 2), "{found:?}");
}

#[test]
fn the_medians_are_emitted_as_llvm_ir() {
    for name in ["median3", "histogram_median"] {
        assert!(Bench::new().ok(&format!("foldwork emit {name} --to llvm")).contains("define "));
    }
}
