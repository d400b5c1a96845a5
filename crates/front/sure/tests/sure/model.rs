//! What a sound spec resolves to.

use crate::{check, specs, text};
use foldwork_sure::{Data, System};

fn normals(system: &System) -> Vec<Vec<i64>> {
    let inputs = system.input_faces.iter().map(|face| face.normal.clone());
    inputs.chain(system.output_faces.iter().flat_map(|face| face.normal.clone())).collect()
}

fn points(constraints: &str) -> usize {
    let text = format!("N = 3; system ((i,j) | {constraints}) {{ v(i,j) = 1; }}");
    check(&text, &[]).unwrap().domain.scan().unwrap().points().count()
}

#[test]
fn every_spec_checks_without_a_warning() {
    for (name, text) in specs() {
        let system = check(&text, &[]).unwrap_or_else(|errors| panic!("{name}: {errors}"));
        assert_eq!(system.warnings, [], "{name}");
    }
}

#[test]
fn normals_are_the_same_at_every_size() {
    for n in [0, 1, 2, 4, 1_000_000_000_000] {
        let system = check(&text("iamax"), &[("N", n)]).unwrap();
        assert_eq!(normals(&system), [[0, -1], [0, -1], [-1, 0], [-1, 0], [1, 0]], "N = {n}");
        let system = check(&text("shear"), &[("N", n)]).unwrap();
        assert_eq!(normals(&system), [[-1, 0, 0], [1, -1, 0], [1, 0, -1]], "N = {n}");
    }
}

#[test]
fn a_normal_is_not_reduced() {
    let system = check(&text("sum").replace("i = -1", "-2 = 2*i"), &[]).unwrap();
    assert_eq!(system.input_faces[1].normal, [-2, 0]);
}

#[test]
fn equal_taps_are_one_tap() {
    let system = check(&text("nrm2"), &[]).unwrap();
    let taps = system.equations[1].value.taps.iter();
    let offsets: Vec<_> = taps.map(|tap| tap.offset().unwrap()).collect();
    assert_eq!(offsets, [[-1, 0], [0, -1]]);
}

#[test]
fn shared_bounds_need_bounds_without_indices() {
    assert_eq!(points("0 <= i,j < N"), 9);
    assert_eq!(points("N > i,j >= 0"), 9);
    assert_eq!(points("0 <= i, j < N, i < j"), 3);
    assert_eq!(points("0 <= j, j < i, i < N"), 3);
    assert_eq!(points("0 <= i <= j < N"), 6);
    assert_eq!(points("0 <= i, j = 1, i < N"), 3);
}

#[test]
fn reads_a_file_however_it_was_saved() {
    let plain = text("fir");
    let saved = format!("\u{feff}/* two\n lines **/{}// é", plain.replace('\n', "\r\n\r\n"));
    let (plain, saved) = (check(&plain, &[]).unwrap(), check(&saved, &[]).unwrap());
    assert_eq!(plain.domain, saved.domain);
    assert_eq!(plain.inputs[1].data.as_ref().unwrap().0, saved.inputs[1].data.as_ref().unwrap().0);
}

#[test]
fn reads_every_form_of_number() {
    let text = text("sum").replace("1, 2, 3, 4", "1e-9 .5, -2.E+1 -inf,");
    let values = [1e-9, 0.5, -20.0, f64::NEG_INFINITY];
    let system = check(&text, &[]).unwrap();
    assert_eq!(system.inputs[0].own_data(&[4]), Ok(&Data::Values(values.into())));
}

#[test]
fn a_file_may_define_the_names_that_were_added() {
    let text =
        "inf = 2; system ((i,j) | 0 <= i,j < inf) { max(i,j) = inf; log(i,j) = log(max(i,j)); }";
    let system = check(text, &[]).unwrap();
    assert_eq!(system.equations[1].value.taps.len(), 1);
}
