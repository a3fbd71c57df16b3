//! Why a wave issued nothing in the cycle in which it was sampled.

/// Why a wave issued nothing in the cycle in which a stochastic PC sample found it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum StallReason {
    /// The hardware gave no reason, or one that this version does not know.
    Unknown,
    /// The next instruction had not been fetched.
    NoInstructionAvailable,
    /// The wave needed the result of an earlier ALU instruction.
    AluDependency,
    /// The wave waited for a memory counter.
    Waitcnt,
    /// The wave ran an instruction that needs no pipe, such as `s_nop`.
    InternalInstruction,
    /// The wave waited for the rest of its workgroup.
    BarrierWait,
    /// Another wave got the pipe.
    ArbiterNotWin,
    /// The wave got the pipe, which could not take the instruction.
    ArbiterWinExStall,
    /// The wave waited for something else, such as an XNACK.
    OtherWait,
    /// The wave slept.
    SleepWait,
}

#[doc(hidden)]
impl StallReason {
    /// In the order of their numbers in rocprofiler-sdk.
    pub const ALL: [Self; 10] = [
        Self::Unknown,
        Self::NoInstructionAvailable,
        Self::AluDependency,
        Self::Waitcnt,
        Self::InternalInstruction,
        Self::BarrierWait,
        Self::ArbiterNotWin,
        Self::ArbiterWinExStall,
        Self::OtherWait,
        Self::SleepWait,
    ];

    /// What rocprofv3 writes in front of each [`sdk_name`](Self::sdk_name).
    pub const SDK_PREFIX: &str = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_";

    /// A name that this version does not know is [`Self::Unknown`].
    pub fn from_sdk_name(name: &str) -> Self {
        let name = name.strip_prefix(Self::SDK_PREFIX).unwrap_or(name);
        Self::ALL.into_iter().find(|reason| reason.sdk_name() == name).unwrap_or(Self::Unknown)
    }

    /// The reason's key in our JSON.
    pub fn key(self) -> String {
        self.sdk_name().to_lowercase()
    }

    pub fn sdk_name(self) -> &'static str {
        match self {
            Self::Unknown => "NONE",
            Self::NoInstructionAvailable => "NO_INSTRUCTION_AVAILABLE",
            Self::AluDependency => "ALU_DEPENDENCY",
            Self::Waitcnt => "WAITCNT",
            Self::InternalInstruction => "INTERNAL_INSTRUCTION",
            Self::BarrierWait => "BARRIER_WAIT",
            Self::ArbiterNotWin => "ARBITER_NOT_WIN",
            Self::ArbiterWinExStall => "ARBITER_WIN_EX_STALL",
            Self::OtherWait => "OTHER_WAIT",
            Self::SleepWait => "SLEEP_WAIT",
        }
    }
}
