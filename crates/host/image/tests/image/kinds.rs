//! A file that is read and written again is the same kind of file, as Pillow sees it.

use crate::python;
use foldwork_image::{Samples, Source, Writer, decode};
use std::path::Path;

fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    let mut pictures: Vec<_> = Source::open(from)?.pictures().collect::<Result<_, _>>()?;
    let (last, mut writer) = (pictures.pop().unwrap(), Writer::new(to, Default::default())?);
    pictures.iter().try_for_each(|picture| writer.push(picture))?;
    writer.finish(&last)
}

/// The contents tell the format that is read, and the name the one that is written.
fn copy_all(folder: &Path) {
    for path in folder.join("in").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let to = folder.join("out").join(path.file_name().unwrap());
        copy(&path, &to).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    }
}

#[test]
#[ignore = "needs numpy and pillow"]
fn pixels_frames_channels_and_metadata_survive() {
    let folder = tempfile::tempdir().unwrap();
    python(folder.path(), &format!("{}\nmake()", include_str!("kinds.py")));
    copy_all(folder.path());
    python(folder.path(), &format!("{}\ncheck()", include_str!("kinds.py")));
}

#[test]
fn planes_of_tiles_are_read_and_no_damage_panics() {
    let file = include_bytes!("planar_tiled.tiff");
    let picture = decode(file).unwrap();
    let Samples::U8(samples) = &picture.samples else { panic!("the file has 8 bits") };
    // The file holds each plane as two tiles of 256 bytes, from byte 320 on.
    let stored = |n: usize| if n % 4 == 3 { 255 } else { file[320 + 512 * (n % 4) + n / 4] };
    assert!(samples.iter().copied().eq((0..16 * 20 * 4).map(stored)));
    for (at, byte) in (0..320).flat_map(|at| [0, 3, 255].map(|byte| (at, byte))) {
        let mut damaged = file.to_vec();
        damaged[at] = byte;
        if let Ok(picture) = decode(&damaged) {
            assert_eq!(picture.bytes().0.len() % (4 * picture.width * picture.height), 0);
        }
    }
}
