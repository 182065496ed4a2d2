fn main() -> std::process::ExitCode {
    xmlstage::run_command_line()
}
