//! Landlock limits the files, and seccomp the system calls that Landlock does not cover.

use std::error::Error;
use std::path::PathBuf;

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

/// An older kernel enforces as much of it as it knows.
const NEWEST_ABI: ABI = ABI::V6;

const FORBIDDEN: &[libc::c_long] = &[
    libc::SYS_socket,
    libc::SYS_connect,
    // A ring opens sockets without those calls.
    libc::SYS_io_uring_setup,
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_kill,
    libc::SYS_keyctl,
    libc::SYS_truncate,
    libc::SYS_fchmodat,
    libc::SYS_fchownat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
];
/// On x86-64, each call has a second number with this bit, for programs with 32-bit pointers.
const X32_BIT: i64 = 0x4000_0000;

pub(super) fn restrict_files(readable: &[PathBuf], writable: &[PathBuf]) -> Result<(), String> {
    let restricting = || {
        Ruleset::default()
            .handle_access(AccessFs::from_all(NEWEST_ABI))?
            .scope(Scope::from_all(NEWEST_ABI))?
            .create()?
            .add_rules(path_beneath_rules(readable, AccessFs::from_read(NEWEST_ABI)))?
            .add_rules(path_beneath_rules(
                writable,
                AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate | AccessFs::MakeReg,
            ))?
            .restrict_self()
    };
    match restricting().map(|status| status.ruleset) {
        Ok(RulesetStatus::NotEnforced) => Err(
            "this kernel has no Landlock, so a decoder can open any of this user's files; use Linux \
             5.13 or later, with Landlock among its security modules"
                .into(),
        ),
        Ok(_) => Ok(()),
        Err(error) => Err(format!("Landlock failed ({error}), so a decoder can open any file")),
    }
}

pub(super) fn restrict_calls() -> Result<(), String> {
    let restricting = || -> Result<(), Box<dyn Error>> {
        #[allow(clippy::useless_conversion, reason = "`c_long` has 32 bits on some machines")]
        let numbers = FORBIDDEN.iter().map(|&call| i64::from(call));
        let rules = numbers.flat_map(|call| [call, call | X32_BIT]).map(|call| (call, Vec::new()));
        let refusal = SeccompAction::Errno(libc::EPERM.cast_unsigned());
        let machine = std::env::consts::ARCH.try_into()?;
        let filter = SeccompFilter::new(rules.collect(), SeccompAction::Allow, refusal, machine)?;
        Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
    };
    restricting()
        .map_err(|error| format!("seccomp failed ({error}), so a decoder can open sockets"))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::net::{TcpListener, TcpStream, UdpSocket};

    use crate::sandbox::Sandbox;

    #[test]
    fn only_the_input_and_the_output_are_within_reach() {
        let folder = tempfile::tempdir().unwrap();
        let [input, output, other, new] =
            ["input", "output", "other", "new"].map(|name| folder.path().join(name));
        for path in [&input, &output, &other] {
            fs::write(path, "before").unwrap();
        }
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let sandbox = Sandbox { readable: vec![input.clone()], writable: vec![output.clone()] };
        let probe = || {
            if let Err(gap) = sandbox.enter() {
                assert!(std::env::var_os("CI").is_none(), "{gap}");
                return eprintln!("left out: {gap}");
            }
            assert!(fs::read(&input).is_ok() && fs::write(&output, "after").is_ok());
            assert!(fs::write(&input, "after").is_err());
            assert!(fs::read(&other).is_err() && fs::remove_file(&other).is_err());
            assert!(fs::write(&new, "after").is_err() && folder.path().read_dir().is_err());
            assert!(TcpStream::connect(listener.local_addr().unwrap()).is_err());
            assert!(UdpSocket::bind("127.0.0.1:0").is_err());
        };
        std::thread::scope(|scope| scope.spawn(probe).join().unwrap());
        assert!(TcpStream::connect(listener.local_addr().unwrap()).is_ok());
    }
}
