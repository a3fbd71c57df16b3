//! PC sampling.

use std::ffi::c_void;

use crate::abi::{self, HostTrapSample, RecordHeader};
use crate::protocol::{Event, Plan, SamplingPlan};
use crate::records::{Handle, Sample};
use crate::sdk::{Failure, Sdk};
use crate::setup::Recording;
use crate::{Tool, while_recording};

/// As small as rocprofv3's, since a crash loses what the buffer holds.
const BUFFER_BYTES: usize = 16 * 4096;
const WATERMARK_BYTES: usize = 15 * 4096;

/// Returns the buffer that the samples go through, if the plan has any.
pub fn configure(sdk: &Sdk, context: Handle, plan: &Plan) -> Result<Option<Handle>, Failure> {
    let Some(SamplingPlan { method, unit, interval }) = plan.sampling else { return Ok(None) };
    let (mut buffer, policy) = (Handle::default(), abi::BUFFER_POLICY_LOSSLESS);
    sdk.create_buffer(context, BUFFER_BYTES, WATERMARK_BYTES, policy, on_records, 0, &mut buffer)?;
    for gpu in &plan.gpus {
        sdk.configure_pc_sampling_service(context, gpu.agent, method, unit, interval, buffer, 0)?;
    }
    Ok(Some(buffer))
}

pub fn flush(tool: &Tool, recording: &Recording) -> Result<(), Failure> {
    // The child of a `fork` cannot start its parent's session, and so has nothing to flush.
    let buffer = recording.sample_buffer.filter(|_| recording.pid == std::process::id());
    buffer.map_or(Ok(()), |buffer| tool.sdk.flush_buffer(buffer))
}

unsafe extern "C" fn on_records(
    _context: Handle,
    _buffer: Handle,
    first: *const *const RecordHeader,
    count: usize,
    _user: *mut c_void,
    dropped: u64,
) {
    while_recording(|tool, _| {
        let (mut samples, mut invalid) = (Vec::with_capacity(count), 0);
        // SAFETY: the SDK passes headers, each with the payload of its kind, for the call.
        unsafe {
            let headers = abi::items(first, count).iter().filter_map(|header| header.as_ref());
            for header in headers.filter(|h| h.category == abi::BUFFER_CATEGORY_PC_SAMPLING) {
                match header.kind {
                    abi::PC_SAMPLING_RECORD_STOCHASTIC_V0_SAMPLE => {
                        samples.push(abi::read_sized(header.payload));
                    }
                    abi::PC_SAMPLING_RECORD_HOST_TRAP_V0_SAMPLE => {
                        samples.push(widen(abi::read_sized(header.payload)));
                    }
                    _ => invalid += 1,
                }
            }
        }
        tool.link.send(&Event::Samples { samples, invalid, dropped });
        Ok(())
    });
}

fn widen(sample: HostTrapSample) -> Sample {
    Sample {
        wave_in_group: sample.wave,
        hw_id: sample.hw_id,
        pc: sample.pc,
        exec_mask: sample.exec_mask,
        workgroup_id: sample.workgroup_id,
        timestamp: sample.timestamp,
        dispatch_id: sample.dispatch_id,
        correlation_id: sample.correlation_id,
        ..Sample::default()
    }
}
