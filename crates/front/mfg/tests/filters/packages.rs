//! Packages, labels and parameters.

use crate::harness::*;
use foldwork_mfg::{Filter, Origin, Package, Value, Widget, compile, parse_colour};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use zip::{ZipWriter, write::SimpleFileOptions};

const STRINGS: &str =
    "\u{feff}{\"en\": {\"T\": \"Glow\", \"U\": \"Size\"}, \"zh_Hant\": {\"T\": \"光暈\"}}";

fn program(file: &str) -> String {
    format!(
        "\u{feff}@title $T\r\n@param_i32 n(SLIDER, label=$U)\r\n@param_i32 m(CHECKBOX, label=$V)\r\n\
         def t by load(\"{file}\")\r\ndef result_u8 |x, y| {{ t(x, y) }}\r\n"
    )
}

fn open(path: &Path, locale: &str) -> Result<Filter, String> {
    let package = Package::open(path).map_err(|error| error.to_string())?;
    compile(&package, locale).map_err(|errors| package.source().render(&errors))
}

fn archive(path: &Path, entries: &[(&str, &str)]) {
    let mut zip = ZipWriter::new(File::create(path).unwrap());
    for (name, text) in entries {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap();
}

#[test]
fn a_file_a_folder_and_an_archive_are_alike() {
    let folder = tempfile::tempdir().unwrap();
    let program = program("./a.png");
    for (name, text) in [("f.mfg", &*program), ("strings.json", STRINGS), ("a.png", "pixels")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mar = folder.path().join("f.mar");
    let entries = [
        ("__MACOSX/p/._f.mfg", "junk"),
        ("p/f.mfg", &program),
        ("p/strings.json", STRINGS),
        ("p/a.png", "pixels"),
    ];
    archive(&mar, &entries);
    for path in [folder.path(), &folder.path().join("f.mfg"), &mar] {
        let filter = open(path, "zh_TW.UTF-8").unwrap();
        assert_eq!(filter.title.unwrap(), "光暈");
        assert_eq!([&filter.parameters[0].label, &filter.parameters[1].label], ["Size", "V"]);
        assert_eq!(filter.warnings[0].message, "`V` is not in strings.json");
        assert!(
            matches!(&filter.images[0].origin, Origin::File { bytes, .. } if bytes == b"pixels")
        );
        assert_eq!(filter.kernel.symbol(), "fw_f");
    }
}

#[test]
fn load_stays_in_the_package() {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("package"), root.path().join("outside.png"));
    fs::create_dir(&folder).unwrap();
    fs::write(&outside, "pixels").unwrap();
    let mut names = vec!["../outside.png", r"..\\outside.png", outside.to_str().unwrap()];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folder.join("link.png")).unwrap();
        names.push("link.png");
    }
    for name in names {
        fs::write(folder.join("f.mfg"), program(name)).unwrap();
        assert!(open(&folder, "en").unwrap_err().contains("it lies outside the package"), "{name}");
    }
}

#[test]
fn bad_packages_say_why() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let refusal = |path: &Path| open(path, "en").unwrap_err();
    assert!(refusal(folder.path()).contains("holds no .mfg file"));
    fs::write(path("a.mfg"), b"\xff\xfe#\0").unwrap();
    assert!(refusal(folder.path()).contains("not UTF-8"));
    fs::write(path("b.mfg"), program("absent.png")).unwrap();
    assert!(refusal(folder.path()).contains("several .mfg files"));
    fs::write(path("strings.json"), "{").unwrap();
    let text = refusal(&path("b.mfg"));
    assert!(text.contains("cannot load `absent.png`"), "{text}");
    assert_eq!(text.matches("cannot read strings.json").count(), 1, "{text}");
    fs::write(path("c.mar"), "not an archive").unwrap();
    assert!(refusal(&path("c.mar")).contains("c.mar"));
    archive(&path("d.mar"), &[("d.mfg", &" ".repeat(2 << 20))]);
    assert!(refusal(&path("d.mar")).contains("limit of 1 MiB"));
}

#[test]
fn loaded_files_share_one_limit() {
    let folder = tempfile::tempdir().unwrap();
    File::create(folder.path().join("a.png")).unwrap().set_len(129 << 20).unwrap();
    let twice = format!("def u by load(\"a.png\")\n{}", &program("a.png")[3..]);
    fs::write(folder.path().join("f.mfg"), twice).unwrap();
    let text = open(folder.path(), "en").unwrap_err();
    assert_eq!(text.matches("together pass the limit of 256 MiB").count(), 1, "{text}");
}

const PARAMETERS: &str = r#"
    @param_i32 n(SLIDER, label="A \"size\"")
    @param_f32 x(SLIDER)
    @param_i32 on(CHECKBOX)
    @param_i32 shape(DROPDOWN, items=["Square", "Star"])
    @param_f32 angle(DIRECTION, init=-0.5)
    @param_pos centre(POINTER)
    @param_f32v4 ink(COLOR_PICKER)"#;

#[test]
fn parameters_have_defaults_and_can_be_set() {
    let body = "[n, x, on, shape, angle, *centre, *ink, fore_color().z]";
    let mut run = Run::new(&probe(PARAMETERS, body, 12));
    assert_eq!(run.printed(), "10, 3.0, 0, 0, -0.5, 0.5, 0.5, 0.0, 0.0, 1.0, 1.0, 0.0");
    let first = &run.filter.parameters[0];
    assert_eq!(
        (&*first.label, &first.widget),
        ("A \"size\"", &Widget::IntegerSlider { min: 1, max: 300 })
    );
    let texts = ["300", "1", "true", "star", "-7", "0.25, 2", "#ff003300"];
    for (parameter, text) in run.filter.parameters.iter().zip(texts) {
        assert_eq!(parameter.parse(&parameter.default.to_string()), Ok(parameter.default));
        run.settings.values.insert(parameter.name.clone(), parameter.parse(text).unwrap());
    }
    run.settings.fore = parse_colour("#ff0000").unwrap();
    assert_eq!(run.printed(), "300, 1.0, 1, 1, -7.0, 0.25, 2.0, 0.2, 0.0, 1.0, 0.0, 1.0");
    run.settings.values.insert("ink".into(), Value::Float(1.0));
    assert!(run.failure().contains("signature"));
}

#[test]
fn a_bad_setting_says_what_the_parameter_takes() {
    let parameters = filter(&probe(PARAMETERS, "1", 0)).parameters;
    assert_eq!(
        parameters[0].parse("301").unwrap_err(),
        "`n` takes a whole number from 1 to 300, not `301`"
    );
    assert_eq!(
        parameters[3].parse("2").unwrap_err(),
        "`shape` takes one of Square (0), Star (1), not `2`"
    );
    for (parameter, text) in
        parameters.iter().zip(["2.5", "0.1", "2", "Circle", "nan", "1", "#12345"])
    {
        assert!(parameter.parse(text).is_err(), "{text}");
    }
}
