//! Chooses a kernel for the processor at run time.

use std::sync::LazyLock;

use super::kernel::Kernel;

/// Those that this processor can run, from the fastest to the plain one.
pub(super) fn supported_kernels() -> Vec<Kernel> {
    let mut kernels = Vec::new();
    #[cfg(target_arch = "x86_64")]
    kernels.extend(super::x86::kernels());
    #[cfg(target_arch = "aarch64")]
    kernels.extend(super::arm::kernel());
    kernels.push(Kernel::PLAIN);
    kernels
}

pub(super) fn fastest_kernel() -> Kernel {
    static FASTEST: LazyLock<Kernel> = LazyLock::new(|| supported_kernels()[0]);
    *FASTEST
}
