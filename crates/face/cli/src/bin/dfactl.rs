fn main() -> std::process::ExitCode {
    foldwork_cli::dfactl()
}
