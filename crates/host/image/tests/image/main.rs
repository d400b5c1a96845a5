mod kinds;

use foldwork_image::{Picture, Samples, Writer, WriterOptions, decode, read, write};
use std::path::Path;
use std::process::Command;

fn python(folder: &Path, script: &str) {
    let script = format!("import numpy as np\nfrom PIL import Image, ImageOps, ImageCms\n{script}");
    let run = Command::new("python3").args(["-c", &script]).current_dir(folder).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
}

fn on_white(path: &Path) -> Writer<'_> {
    Writer::new(path, WriterOptions { background: Some([255; 3]), quality: None }).unwrap()
}

fn ramp(deep: bool) -> Picture<'static> {
    let values = (0..16 * 9 * 4u32).map(|n| n * 113 + 1);
    let samples = match deep {
        true => Samples::U16(values.map(|n| n as u16).collect()),
        false => Samples::U8(values.map(|n| n as u8).collect()),
    };
    Picture { width: 16, height: 9, samples, metadata: Default::default() }
}

#[test]
fn lossless_formats_give_back_every_sample() {
    let folder = tempfile::tempdir().unwrap();
    let shallow = ["a.png", "a.tiff", "a.webp", "a.bmp", "a.npy"].map(|name| (name, false));
    for (name, deep) in shallow.into_iter().chain(["b.PNG", "b.tif", "b.npy"].map(|n| (n, true))) {
        let path = folder.path().join(name);
        write(&path, &ramp(deep)).unwrap();
        assert_eq!(read(&path).unwrap().samples, ramp(deep).samples, "{name}");
    }
    assert!(write(&folder.path().join("a.heic"), &ramp(false)).is_err());
}

#[test]
fn a_truncated_image_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.png", "a.jpg", "a.webp", "a.tiff", "a.bmp", "a.gif"] {
        let path = folder.path().join(name);
        on_white(&path).finish(&ramp(false)).unwrap();
        let bytes = std::fs::read(&path).unwrap();
        assert!(decode(&bytes).is_ok());
        for length in [0, 3, 20, bytes.len() / 2, bytes.len() * 3 / 4] {
            assert!(decode(&bytes[..length]).is_err(), "{name} cut to {length}");
        }
    }
}

#[test]
#[ignore = "needs numpy and pillow"]
fn reads_what_pillow_writes_and_turns_it_upright() {
    let folder = tempfile::tempdir().unwrap();
    python(
        folder.path(),
        "y, x = np.mgrid[:24, :40]
image = Image.fromarray(np.dstack([6 * x, 10 * y, 3 * x + 4 * y, 255 - x]).astype('u1'))
def keep(name, image, **options):
    image.save(name, **options)
    np.save(name + '.npy', ImageOps.exif_transpose(Image.open(name)).convert('RGBA'))
for mode in '1', 'L', 'LA', 'P', 'RGB', 'RGBA':
    keep(mode + '.png', image.convert(mode))
for tag in range(1, 9):
    exif = Image.Exif()
    exif[0x112] = tag
    keep(f'{tag}.jpg', image.convert('RGB'), exif=exif, subsampling=0, progressive=tag == 2)
keep('grey.jpg', image.convert('L'))
keep('a.webp', image, lossless=True)
keep('a.tiff', image, compression='tiff_lzw')
Image.fromarray((x * 1000 + y).astype('u2')).save('deep.png')
np.save('deep.png.npy', (x * 1000 + y).astype('>u2'))",
    );
    let paths = std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
    let arrays: Vec<_> = paths.filter(|path| path.extension().unwrap() == "npy").collect();
    assert_eq!(arrays.len(), 18);
    for array in arrays {
        let (expected, found) = (read(&array).unwrap(), read(&array.with_extension("")).unwrap());
        assert_eq!((found.width, found.height), (expected.width, expected.height), "{array:?}");
        match (found.samples, expected.samples) {
            (Samples::U8(a), Samples::U8(b)) if array.to_str().unwrap().ends_with(".jpg.npy") => {
                assert!(a.iter().zip(&*b).all(|(a, b)| a.abs_diff(*b) <= 3), "{array:?}");
            }
            (a, b) => assert_eq!(a, b, "{array:?}"),
        }
    }
}

#[test]
#[ignore = "needs numpy and pillow"]
fn the_profile_is_kept_and_a_huge_image_is_refused_by_its_header() {
    let folder = tempfile::tempdir().unwrap();
    let profile = "profile = ImageCms.ImageCmsProfile(ImageCms.createProfile('sRGB')).tobytes()";
    python(
        folder.path(),
        &format!(
            "{profile}
Image.new('RGBA', (8, 8), (0, 0, 255, 0)).save('in.png', icc_profile=profile)
import struct, zlib
png = bytearray(open('in.png', 'rb').read())
png[16:24] = struct.pack('>II', 60000, 60000)
png[29:33] = struct.pack('>I', zlib.crc32(png[12:29]))
open('huge.png', 'wb').write(png)"
        ),
    );
    let refusal = read(&folder.path().join("huge.png")).unwrap_err().to_string();
    assert!(refusal.contains("60000 by 60000") && refusal.contains("limit"), "{refusal}");
    on_white(&folder.path().join("out.jpg"))
        .finish(&read(&folder.path().join("in.png")).unwrap())
        .unwrap();
    python(
        folder.path(),
        "out = Image.open('out.jpg')
assert out.info['icc_profile'] == Image.open('in.png').info['icc_profile']
assert out.getpixel((3, 3)) == (255, 255, 255)",
    );
}

#[test]
#[ignore = "needs numpy and pillow"]
fn a_tiff_says_what_its_alpha_means() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("out.tif"), &ramp(false)).unwrap();
    python(
        folder.path(),
        "import struct
assert Image.open('out.tif').tag_v2[338] == (2,)
Image.new('RGBA', (3, 1), (20, 51, 0, 51)).save('big.tif', big_tiff=True)
Image.new('RGBA', (3, 1), (20, 51, 0, 51)).save('in.tif')
straight, associated = (struct.pack('<HHII', 338, 3, 1, kind) for kind in (2, 1))
open('associated.tif', 'wb').write(open('in.tif', 'rb').read().replace(straight, associated))",
    );
    for (name, pixel) in [("big.tif", [20, 51, 0, 51]), ("associated.tif", [100, 255, 0, 51])] {
        let found = read(&folder.path().join(name)).unwrap().samples;
        assert_eq!(found, Samples::U8(pixel.repeat(3).into()), "{name}");
    }
}
