//! Completions, as the shells themselves work them out.

use crate::bench::Bench;

#[test]
fn bash_completes_commands_options_and_the_catalog() {
    let bench = Bench::new();
    bench.write(
        "tab.sh",
        r#"source <(foldwork completions bash)
        COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _foldwork foldwork "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
        echo "${COMPREPLY[@]}""#,
    );
    for (typed, offered) in
        [("expl", "explain\n"), ("run iam", "iamax\n"), ("run sum --order s", "sequential\n")]
    {
        assert_eq!(bench.ok(&format!("bash tab.sh foldwork {typed}")), offered);
    }
}

#[test]
fn zsh_is_offered_the_catalog_and_files_for_a_program() {
    let script = Bench::new().ok("foldwork completions zsh");
    let mut programs = script.lines().filter(|line| line.contains("iamax")).peekable();
    assert!(programs.peek().is_some() && programs.all(|line| line.contains("_files")));
}
