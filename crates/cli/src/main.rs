//! The program `fewlabel`.

/// It takes memory in huge pages, which spares large arrays most of their page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    let program = std::env::current_exe().map_or("fewlabel".into(), Into::into);
    fewlabel::run_command(vec![program], std::env::args_os().skip(1)).into()
}
