//! The `recalld` program.

fn main() -> std::process::ExitCode {
    recalld::cli::main()
}
