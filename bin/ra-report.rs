fn main() -> std::process::ExitCode {
    robot_army::cli::ra_report()
}
