use crate::{read, values};
use foldwork_data::{Element, Location, Output, Wanted};
use std::path::Path;
use std::process::Command;

fn python(folder: &Path, script: &str) {
    let script = format!("import numpy as np\n{script}");
    let run = Command::new("python3").args(["-c", &script]).current_dir(folder).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
}

fn save(path: &Path, shape: &[usize], element: Element, bytes: &[u8]) {
    let mut output = Output::to_file(path, shape, element).unwrap();
    output.bytes_mut().copy_from_slice(bytes);
    output.finish().unwrap();
}

#[test]
#[ignore = "needs numpy"]
fn reads_what_numpy_writes() {
    let folder = tempfile::tempdir().unwrap();
    python(
        folder.path(),
        "random = np.random.default_rng(1)
for n, code in enumerate('i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 b1'.split()):
    for end, end_name in zip('<>', 'lb'):
        for order in 'CF':
            kind = np.dtype(end + code)
            a = np.frombuffer(random.bytes(6930 * kind.itemsize), kind).reshape(35, 2, 3, 33)
            a = np.array(a.view('u1') > 99 if code == 'b1' else a, order=order)
            with open(f'{code}{end_name}{order}.npy', 'wb') as file:
                np.lib.format.write_array(file, a, version=(1 + n % 3, 0))
            a.astype('=f8').tofile(f'{code}{end_name}{order}.raw')",
    );
    let mut files = 0;
    for path in std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().unwrap() == "raw" {
            continue;
        }
        let loaded = read(&path, None, 4).unwrap();
        assert_eq!(loaded.array.shape(), [35, 2, 3, 33]);
        assert_eq!(loaded.array.is_mapped(), path.to_str().unwrap().ends_with("C.npy"));
        let raw = std::fs::read(path.with_extension("raw")).unwrap();
        for (found, bytes) in values(&loaded).into_iter().zip(raw.as_chunks().0) {
            let expected = f64::from_ne_bytes(*bytes);
            let same = found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan();
            assert!(same, "{path:?}: {found} is not {expected}");
        }
        files += 1;
    }
    assert_eq!(files, 48);
}

#[test]
#[ignore = "needs numpy"]
fn odd_shapes_are_read_and_other_contents_are_named() {
    let folder = tempfile::tempdir().unwrap();
    python(
        folder.path(),
        "np.save('scalar', 3.0); np.save('empty', np.zeros(0)); np.save('column', np.ones((4, 1)))
np.save('complex', [1j]); np.save('strings', ['a']); np.save('fields', np.zeros(2, 'f4,f4'))
np.save('objects', np.array([None])); np.savez('ZIP', a=[1])",
    );
    let open = |name: &str| read(&folder.path().join(name), None, 1);
    for (name, length) in [("scalar.npy", 1), ("empty.npy", 0), ("column.npy", 4)] {
        assert_eq!(open(name).unwrap().array.shape(), [length]);
    }
    for name in ["complex.npy", "strings.npy", "fields.npy", "objects.npy", "ZIP.npz"] {
        let message = open(name).err().unwrap().message;
        assert!(message.contains(&name[..name.len() - 4]), "{message}");
    }
}

#[test]
#[ignore = "needs numpy"]
fn numpy_reads_what_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let numbers = [0.1f32, -0.0, f32::INFINITY, 1e-40, 3e25, f32::NAN];
    let bytes = numbers.map(f32::to_ne_bytes).concat();
    for name in ["a.npy", "a.csv", "a.txt"] {
        save(&folder.path().join(name), &[2, 3], Element::F32, &bytes);
    }
    save(&folder.path().join("one.npy"), &[], Element::I64, &(-7i64).to_ne_bytes());
    save(&folder.path().join("none.npy"), &[0], Element::F64, &[]);
    python(
        folder.path(),
        "want = np.array([[0.1, -0.0, np.inf], [1e-40, 3e25, np.nan]], 'f4')
for a in np.load('a.npy'), np.loadtxt('a.csv', 'f4', delimiter=','), np.loadtxt('a.txt', 'f4'):
    assert a.shape == (2, 3) and a.tobytes() == want.tobytes(), a
assert np.load('one.npy').shape == () and np.load('one.npy') == -7
assert np.load('none.npy').shape == (0,)",
    );
}

#[test]
fn every_truncation_is_an_error_that_names_the_file_and_no_damage_panics() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cut.npy");
    save(&path, &[3], Element::U16, &[1, 1, 2, 2, 3, 3]);
    let whole = std::fs::read(&path).unwrap();
    for at in 0..whole.len() {
        std::fs::write(&path, &whole[..at]).unwrap();
        let message = read(&path, None, 1).err().unwrap().to_string();
        assert!(message.contains("cut.npy") && message.contains("truncated"), "{message}");
        std::fs::write(&path, [&whole[..at], b"9", &whole[at + 1..]].concat()).unwrap();
        if let Ok(loaded) = read(&path, None, 1) {
            assert_eq!(loaded.array.shape(), [3]);
        }
    }
}

#[test]
fn files_join_end_to_end_and_columns_are_picked() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    save(&path("a.npy"), &[2, 2], Element::I8, &[1, 2, 3, 0xff]);
    std::fs::write(path("b.csv"), "0.5,6\n").unwrap();
    std::fs::write(path("c.csv"), "7,8,9\n").unwrap();
    let join = |names: [&str; 2], rank| {
        let locations = names.map(|name| Location::parse(path(name).as_os_str()));
        foldwork_data::read(&locations, Wanted { rank, ..Wanted::default() })
    };
    let matrix = join(["a.npy", "b.csv"], 2).unwrap();
    assert_eq!(matrix.array.shape(), [3, 2]);
    assert_eq!(values(&matrix), [1.0, 2.0, 3.0, -1.0, 0.5, 6.0]);
    assert_eq!(values(&join(["a.npy:1", "a.npy:0"], 1).unwrap()), [2.0, -1.0, 1.0, 3.0]);
    assert!(join(["a.npy", "c.csv"], 2).err().unwrap().file.ends_with("c.csv"));
}

#[test]
fn an_unfinished_output_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.npy", "a.csv"] {
        drop(Output::to_file(&folder.path().join(name), &[9], Element::F32).unwrap());
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_type_may_go_by_any_of_numpys_names() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    for (descr, bytes, value) in [
        ("<d", &1.5f64.to_le_bytes()[..], 1.5),
        (">f", &1.5f32.to_be_bytes(), 1.5),
        ("float64", &1.5f64.to_ne_bytes(), 1.5),
        ("<q", &(-2i64).to_le_bytes(), -2.0),
        ("uint8", &[254], 254.0),
        ("b", &[254], -2.0),
        ("?", &[254], 1.0),
    ] {
        let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': (1,)}}");
        let file = [b"\x93NUMPY\x01\0\x76\0", format!("{header:117}\n").as_bytes(), bytes].concat();
        std::fs::write(&path, file).unwrap();
        assert_eq!(values(&read(&path, None, 1).unwrap()), [value], "{descr}");
    }
}
