fn main() -> std::process::ExitCode {
    xmlstage::run_command_line(std::env::args_os().collect()).into()
}
