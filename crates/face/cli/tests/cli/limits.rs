//! Input past a limit is refused by a short message, within 1 GB of memory.

use crate::bench::Bench;

#[test]
fn each_limit_is_named() {
    let bench = Bench::new();
    for row in include_str!("limits.txt").lines().filter(|row| !row.starts_with('#')) {
        let [command, message, file] = row.split('¦').map(str::trim).collect::<Vec<_>>()[..]
        else {
            panic!("{row}");
        };
        if command.ends_with(".mfg") && !cfg!(feature = "filters") {
            continue;
        }
        bench.write(command.rsplit(' ').next().unwrap(), expand(file));
        let outcome = bench.run(&format!("ulimit -v 1000000; foldwork {command}"));
        let is_clear = outcome.err.contains(message) && outcome.err.len() < 50_000;
        assert!(outcome.status == Some(2) && is_clear, "{command}\n{:.2000}", outcome.err);
    }
}

/// Inner repeats first.
fn expand(text: &str) -> String {
    let Some((before, rest)) = text.rsplit_once('«') else { return text.to_owned() };
    let (repeat, after) = rest.split_once('»').unwrap();
    let (count, piece) = repeat.split_once(' ').unwrap();
    let count: usize = count.parse().unwrap();
    let middle: String = if piece.contains('#') {
        (0..count).map(|n| piece.replace('#', &n.to_string())).collect()
    } else {
        piece.repeat(count)
    };
    let text = [before, &middle, after].concat();
    if before.contains('«') { expand(&text) } else { text }
}
