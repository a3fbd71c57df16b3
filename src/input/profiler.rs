//! What wrote a trace, and how its user changes the next trace.

use crate::diagnostic::Setting;

/// The program that captured a trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Profiler {
    /// Or `sqtt record`, which takes the same options.
    #[default]
    Rocprofv3,
    /// The profiler's settings are lines of an input file.
    Rocprofv2,
    /// The profiler's settings are environment variables.
    Tinygrad,
    /// Mesa, or another writer of `.rgp` files.
    GraphicsDriver,
}

impl Profiler {
    /// What follows "capture with": the setting, in this profiler's terms if it has any.
    pub fn advice(self, setting: Setting) -> String {
        use Setting::{LargerBuffer, OtherEngines, OtherSimds, TargetCu};

        let name = match (self, setting) {
            (Self::Rocprofv3, LargerBuffer) => "--att-buffer-size",
            (Self::Rocprofv3, OtherEngines) => "--att-shader-engine-mask",
            (Self::Rocprofv3, OtherSimds) => "--att-simd-select",
            (Self::Rocprofv3, TargetCu(cu)) => return format!("--att-target-cu {cu}"),
            (Self::Rocprofv2, LargerBuffer) => "BUFFER_SIZE in the input file",
            (Self::Rocprofv2, OtherEngines) => "SE_MASK in the input file",
            (Self::Rocprofv2, OtherSimds) => "SIMD_SELECT in the input file",
            (Self::Rocprofv2, TargetCu(cu)) => return format!("TARGET_CU={cu} in the input file"),
            (Self::Tinygrad, LargerBuffer) => "SQTT_BUFFER_SIZE",
            (Self::Tinygrad, OtherEngines) => "SQTT_ITRACE_SE_MASK",
            (Self::Tinygrad, OtherSimds) => "SQTT_SIMD_SEL",
            (Self::GraphicsDriver, LargerBuffer) => "RADV_THREAD_TRACE_BUFFER_SIZE in Mesa",
            // The others cannot be aimed, so the waves have to come to the traced unit.
            (_, TargetCu(_) | OtherSimds) => return "a larger grid".into(),
            (_, OtherEngines) => return setting.to_string(),
        };
        format!("{setting} ({name})")
    }

    /// Puts the [`Setting`] that ends `message` in this profiler's terms. The stages that decode a
    /// stream do not know its profiler.
    pub(super) fn reword(self, message: String) -> String {
        let reworded =
            [Setting::LargerBuffer, Setting::OtherEngines].into_iter().find_map(|setting| {
                Some(message.strip_suffix(&setting.to_string())?.to_owned() + &self.advice(setting))
            });
        reworded.unwrap_or(message)
    }
}
