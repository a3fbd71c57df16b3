//! The `sqtt` program.

fn main() -> std::process::ExitCode {
    sqtt::cli::main()
}
