fn main() -> std::process::ExitCode {
    foldwork_cli::foldwork(std::env::args_os()).into()
}
