//! Confines what parses a sender's bytes to its input and its output, with no network.

#[cfg(target_os = "linux")]
mod linux;

use std::path::PathBuf;

/// Programs and their libraries. These hold nobody's data.
const PROGRAMS: [&str; 16] = [
    "/bin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/etc/ld.so.cache",
    "/etc/ld-musl-x86_64.path",
    "/nix/store",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew/Cellar",
    "/dev/urandom",
];
const FONTS: [&str; 4] =
    ["/etc/fonts", "/usr/share/fontconfig", "/usr/share/fonts", "/usr/local/share/fonts"];
const FONTS_IN_HOME: [&str; 3] = [".fonts", ".local/share/fonts", ".config/fontconfig"];

/// The files and folders that stay within reach. Those that do not exist are passed over.
#[derive(Debug, Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) struct Sandbox {
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) writable: Vec<PathBuf>,
}

impl Sandbox {
    pub(crate) fn for_decoder() -> Self {
        let home = std::env::home_dir();
        let own = home.iter().flat_map(|home| FONTS_IN_HOME.map(|folder| home.join(folder)));
        let readable = FONTS.into_iter().map(PathBuf::from).chain(own).collect();
        Self { readable, writable: Vec::new() }
    }

    /// `program` may have its libraries beside its own folder, or on `LD_LIBRARY_PATH`.
    pub(crate) fn for_program(program: PathBuf) -> Self {
        let program = program.canonicalize().unwrap_or(program);
        let mut readable: Vec<PathBuf> = PROGRAMS.map(PathBuf::from).into();
        readable.extend(program.ancestors().nth(2).map(|prefix| prefix.join("lib")));
        let libraries = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        readable.extend(std::env::split_paths(&libraries).filter(|path| path.is_absolute()));
        readable.push(program);
        Self { readable, writable: vec!["/dev/null".into()] }
    }

    /// Confines this thread for good, with the threads and processes that it starts. It does as
    /// much as the system can, and the error says what is left open.
    #[cfg(target_os = "linux")]
    pub(crate) fn enter(&self) -> Result<(), String> {
        let files = linux::restrict_files(&self.readable, &self.writable);
        files.and(linux::restrict_calls())
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn enter(&self) -> Result<(), String> {
        Err("decoders are confined only on Linux".into())
    }
}
