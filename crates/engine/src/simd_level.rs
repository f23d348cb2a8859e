//! The limit on SIMD instructions, which lets users and tests select the portable code.

use pulp::Arch;

use crate::{EngineResult, StopReason};

const ENVIRONMENT_VARIABLE: &str = "STABCHECK_SIMD";

/// The instruction sets that an engine may use if the processor has them. Each level includes the
/// lower ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SimdLevel {
    /// Only the baseline of the compilation target.
    Portable,
    /// AVX2 and BMI2.
    Avx2,
    /// AVX-512.
    Avx512,
}

impl SimdLevel {
    /// Every level, in ascending order.
    pub const ALL: [Self; 3] = [Self::Portable, Self::Avx2, Self::Avx512];

    /// Detects the widest instruction set that the processor supports and this level allows.
    pub fn detect_arch(self) -> Arch {
        match self {
            Self::Portable => Arch::Scalar,
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Avx2 => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
            _ => Arch::new(),
        }
    }

    /// Reads `STABCHECK_SIMD`: `portable`, `avx2` or, by default, `avx512`. Any other value is an
    /// error, which a caller must report before it starts an engine.
    pub fn from_environment() -> EngineResult<Self> {
        Self::parse_name(
            &std::env::var_os(ENVIRONMENT_VARIABLE).unwrap_or_default().to_string_lossy(),
        )
    }

    fn parse_name(name: &str) -> EngineResult<Self> {
        match name.to_ascii_lowercase().as_str() {
            "portable" => Ok(Self::Portable),
            "avx2" => Ok(Self::Avx2),
            "avx512" | "" => Ok(Self::Avx512),
            _ => Err(StopReason::Unsupported(format!(
                "invalid value `{}` for {ENVIRONMENT_VARIABLE}: expected `portable`, `avx2` or `avx512`",
                name.escape_debug()
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invalid_name_lists_the_valid_ones() {
        let levels = ["portable", "AVX2", "avx512"].map(SimdLevel::parse_name);
        assert_eq!(levels, SimdLevel::ALL.map(Ok));
        assert_eq!(
            SimdLevel::parse_name("SSE").unwrap_err().to_string(),
            "invalid value `SSE` for STABCHECK_SIMD: expected `portable`, `avx2` or `avx512`"
        );
    }
}
