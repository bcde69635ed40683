fn main() -> std::process::ExitCode {
    robot_army::cli::robot_army()
}
