fn main() -> std::process::ExitCode {
    foldwork_cli::dfactl(std::env::args_os()).into()
}
