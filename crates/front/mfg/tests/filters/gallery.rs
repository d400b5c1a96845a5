//! The gallery's filters, against direct references.

use crate::harness::*;
use std::path::{Path, PathBuf};

pub(crate) fn docs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../docs")
}

pub(crate) fn gallery(name: &str) -> String {
    std::fs::read_to_string(docs().join(format!("MFG/{name}.mfg"))).unwrap()
}

/// One channel of the square around a pixel, row by row, with the edges repeated.
fn window(picture: &Picture, [x, y, channel]: [usize; 3], side: usize) -> Vec<u8> {
    let near = |centre: usize, n: usize, extent: usize| {
        (centre + n).saturating_sub(side / 2).min(extent - 1)
    };
    let place =
        |n| near(y, n / side, picture.height) * picture.width + near(x, n % side, picture.width);
    (0..side * side).map(|n| picture.pixels[place(n)][channel]).collect()
}

/// With and without the rewrites, on every size up to 4x4 and on one larger than any window.
fn assert_matches(
    name: &str,
    side: usize,
    tolerance: u8,
    reference: impl Fn(Vec<u8>, usize) -> u8,
) {
    assert_weighted(name, side, tolerance, |window, _, channel| reference(window, channel));
}

/// The reference is also given the window's alpha.
fn assert_weighted(
    name: &str,
    side: usize,
    tolerance: u8,
    reference: impl Fn(Vec<u8>, Vec<u8>, usize) -> u8,
) {
    let runs = [Run::new(&gallery(name)), Run::after(&gallery(name), crate::harness::idioms)];
    for (width, height) in (0..16).map(|n| (1 + n % 4, 1 + n / 4)).chain([(11, 10)]) {
        let picture = Picture::noise(width, height);
        let expected = Picture::new(width, height, |x, y| {
            let around = |channel| window(&picture, [x, y, channel], side);
            [0, 1, 2, 3].map(|c| reference(around(c), around(3), c))
        });
        for found in runs.iter().map(|run| run.on(&picture)) {
            let mut pairs = found.pixels.as_flattened().iter().zip(expected.pixels.as_flattened());
            assert!(
                pairs.all(|(a, b)| a.abs_diff(*b) <= tolerance),
                "{name}: {found:?}, not {expected:?}"
            );
        }
    }
}

fn ranked(window: Vec<u8>, weights: &[usize], rank: usize) -> u8 {
    let mut list: Vec<u8> =
        window.into_iter().zip(weights).flat_map(|(level, &weight)| vec![level; weight]).collect();
    list.sort();
    list[rank]
}

#[test]
fn medians() {
    assert_matches("median3", 3, 0, |window, _| ranked(window, &[1; 9], 4));
    assert_matches("median7", 7, 0, |window, _| ranked(window, &[1; 49], 24));
    assert_matches("histogram_median", 3, 0, |window, _| {
        ranked(window, &[1, 2, 1, 2, 3, 2, 1, 2, 1], 7)
    });
}

#[test]
fn percentile() {
    let disc: Vec<usize> = (0..25).map(|n| usize::from(![0, 4, 20, 24].contains(&n))).collect();
    assert_matches("percentile", 5, 0, |window, _| ranked(window, &disc, 15));
}

#[test]
fn blurs() {
    let mean = |window: Vec<u8>, alpha: Vec<u8>, channel, kernel: &dyn Fn(usize) -> f64| {
        let weight = |n: usize| kernel(n) * if channel == 3 { 1.0 } else { alpha[n].into() };
        let sum: f64 =
            window.iter().enumerate().map(|(n, &level)| weight(n) * f64::from(level)).sum();
        (sum / (0..window.len()).map(weight).sum::<f64>()).round() as u8
    };
    assert_weighted("box_blur", 7, 0, |window, alpha, c| mean(window, alpha, c, &|_| 1.0));
    let bell = |n: usize| (-(n as f64 - 4.0).powi(2) / 8.0).exp();
    assert_weighted("gaussian_blur", 9, 1, |window, alpha, c| {
        mean(window, alpha, c, &|n| bell(n % 9) * bell(n / 9))
    });
}

#[test]
fn hidden_colour_does_not_bleed() {
    let blue_on_red = |x, y| if x + y < 9 { [255, 0, 0, 255] } else { [0, 0, 255, 0] };
    for name in ["box_blur", "gaussian_blur", "mosaic"] {
        let found = Run::new(&gallery(name)).on(&Picture::new(20, 14, blue_on_red)).pixels;
        assert!(found.iter().any(|pixel| (1..255).contains(&pixel[3])), "{name}");
        assert!(found.iter().all(|pixel| matches!(pixel, [255, 0, 0, _] | [_, _, _, 0])), "{name}");
    }
}

#[test]
fn sobel() {
    assert_matches("sobel", 3, 0, |window, channel| {
        let sum = |[a, b, c]: [usize; 3]| {
            f64::from(window[a]) + 2.0 * f64::from(window[b]) + f64::from(window[c])
        };
        let (gx, gy) = (sum([2, 5, 8]) - sum([0, 3, 6]), sum([6, 7, 8]) - sum([0, 1, 2]));
        if channel == 3 { window[4] } else { (gx * gx + gy * gy).sqrt() as u8 }
    });
}

#[test]
fn exposure_doubles_the_light() {
    assert_matches("exposure", 1, 1, |window, channel| {
        let c = f64::from(window[0]) / 255.0;
        let light = 2.0 * if c < 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) };
        let encoded =
            if light < 0.0031308 { light * 12.92 } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 };
        if channel == 3 { window[0] } else { (encoded * 255.0).round() as u8 }
    });
}

#[test]
fn mosaic_averages_whole_and_cut_tiles() {
    let ramp = Picture::new(15, 13, |x, y| [2 * x as u8, 2 * y as u8, 9, 255]);
    let tiles = Picture::new(15, 13, |x, y| {
        [if x < 12 { 11 } else { 26 }, if y < 12 { 11 } else { 24 }, 9, 255]
    });
    assert_eq!(Run::new(&gallery("mosaic")).on(&ramp), tiles);
}

#[test]
fn equalise_spreads_close_levels() {
    let faint = Picture::new(17, 1, |x, _| [120 + x as u8, 120 + x as u8, 120 + x as u8, 255]);
    let found = Run::after(&gallery("equalise"), crate::harness::idioms).on(&faint);
    // The first pixel equals 9 of the 17 columns around it, and the last is above 8 and equals 9.
    let level = |own: f64, rank: f64| (own + 0.4 * (255.0 * rank / 17.0 - own)).round() as u8;
    assert_eq!([found.pixels[0][0], found.pixels[16][0]], [level(120.0, 4.5), level(136.0, 12.5)]);
}

#[test]
fn the_cpu_gives_the_interpreters_bits() {
    let manual = std::fs::read_to_string(docs().join("gallery.md")).unwrap();
    for entry in std::fs::read_dir(docs().join("MFG")).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let Some(name) = file.strip_suffix(".mfg") else { continue };
        let (plain, compiled) = (Run::new(&gallery(name)), Run::on_cpu(&gallery(name)));
        assert!(
            plain.filter.warnings.is_empty() && manual.contains(&format!("{name}.mfg")),
            "{name}"
        );
        for picture in
            [(1, 1), (2, 5), (83, 9)].map(|(width, height)| Picture::noise(width, height))
        {
            assert_eq!(compiled.on(&picture), plain.on(&picture), "{name}");
        }
    }
}
