//! Reporting code objects and their kernels as they are loaded.

use std::borrow::Cow;
use std::ffi::c_void;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

use crate::abi::{self, CodeObjectLoad, SymbolLoad, TracingRecord};
use crate::protocol::Event;
use crate::records::{CodeObject, KernelSymbol};
use crate::sdk::Failure;
use crate::setup::Recording;
use crate::uri::parse_file_uri;
use crate::{Tool, note_gpu_use, problem, samples, while_recording};

pub unsafe extern "C" fn on_record(record: TracingRecord, _data: *mut u64, _user: *mut c_void) {
    if record.phase == abi::CALLBACK_PHASE_LOAD {
        note_gpu_use();
    }
    while_recording(|tool, recording| match (record.operation, record.phase) {
        (abi::CODE_OBJECT_LOAD, abi::CALLBACK_PHASE_LOAD) => {
            // SAFETY: this is the operation's payload, and it lasts for the call.
            unsafe { report_object(tool, recording, abi::read_sized(record.payload)) }
        }
        // The SDK can place a sample only while its code is loaded.
        (abi::CODE_OBJECT_LOAD, abi::CALLBACK_PHASE_UNLOAD) => samples::flush(tool, recording),
        (abi::CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER, abi::CALLBACK_PHASE_LOAD) => {
            // SAFETY: as above.
            let symbol = unsafe { symbol(abi::read_sized(record.payload)) };
            tool.link.send(&Event::Symbol { symbol });
            Ok(())
        }
        _ => Ok(()),
    });
}

/// # Safety
///
/// The pointers in `load` must be valid.
unsafe fn report_object(
    tool: &Tool,
    recording: &Recording,
    load: CodeObjectLoad,
) -> Result<(), Failure> {
    // Counters need no code.
    let gpu = recording.gpu(load.agent_id);
    if !gpu.is_some_and(|gpu| gpu.traced_engines > 0 || recording.sample_buffer.is_some()) {
        return Ok(());
    }
    let CodeObjectLoad { code_object_id, agent_id, load_base, load_size, load_delta, .. } = load;
    // SAFETY: as the caller promises.
    let (uri, storage_type) = (unsafe { abi::text(load.uri) }, load.storage_type);
    // The program may free or delete the object as soon as it is loaded.
    let elf = match storage_type {
        abi::CODE_OBJECT_STORAGE_TYPE_MEMORY => {
            // SAFETY: as the caller promises.
            Ok(Cow::from(unsafe { abi::items(load.memory_base, load.memory_size) }))
        }
        _ => read_file(&uri).map(Cow::from),
    };
    let failure = elf.as_ref().err().map(|error| {
        problem(format!("code object {code_object_id} cannot be read from {uri}: {error}"))
    });
    let object = CodeObject {
        code_object_id,
        agent_id,
        uri,
        load_base,
        load_size,
        load_delta,
        storage_type,
    };
    tool.link.send(&Event::CodeObject { object, elf: elf.unwrap_or_default() });
    failure.map_or(Ok(()), Err)
}

/// # Safety
///
/// The name in `load` must be valid.
unsafe fn symbol(load: SymbolLoad) -> KernelSymbol {
    KernelSymbol {
        kernel_id: load.kernel_id,
        code_object_id: load.code_object_id,
        // SAFETY: as the caller promises.
        kernel_name: unsafe { abi::text(load.kernel_name) },
        kernel_object: load.kernel_object,
        kernarg_segment_size: load.kernarg_segment_size,
        kernarg_segment_alignment: load.kernarg_segment_alignment,
        group_segment_size: load.group_segment_size,
        private_segment_size: load.private_segment_size,
        sgpr_count: load.sgpr_count,
        arch_vgpr_count: load.arch_vgpr_count,
        accum_vgpr_count: load.accum_vgpr_count,
        kernel_code_entry_byte_offset: load.kernel_code_entry_byte_offset,
        kernel_address: load.kernel_address,
    }
}

fn read_file(uri: &str) -> io::Result<Vec<u8>> {
    let (path, offset, size) = parse_file_uri(uri).ok_or(io::Error::other("it names no file"))?;
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(offset))?;
    let length = file.take(size.unwrap_or(u64::MAX)).read_to_end(&mut bytes)? as u64;
    size.is_none_or(|size| size == length).then_some(bytes).ok_or(ErrorKind::UnexpectedEof.into())
}
