/* sqtt behind the C interface of AMD's rocprof-trace-decoder. SPDX-License-Identifier: MIT OR
 * Apache-2.0
 *
 * The functions and all layouts are those of AMD's release 0.2.2, so a program built against AMD's
 * headers needs nothing from here. The type names are our own; do not include both.
 *
 * Times are shader clock cycles from the start of their buffer. A value that is too large for its
 * field is stored as the field's maximum. Reserved fields are 0. A callback must return: it may
 * neither throw nor longjmp.
 */
#ifndef SQTT_DECODER_H
#define SQTT_DECODER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    SQTT_SUCCESS = 0,
    SQTT_ERROR = 1,
    SQTT_OUT_OF_RESOURCES = 2,
    SQTT_INVALID_ARGUMENT = 3,
    SQTT_INVALID_SHADER_DATA = 4,
    SQTT_NOT_IMPLEMENTED = 5
} sqtt_status;

typedef enum {
    SQTT_DATA_LOST = 1,         /* once for each buffer that lost packets or turns into garbage */
    SQTT_STITCH_INCOMPLETE = 2, /* once a call, before the first wave that lacks some addresses */
    SQTT_WAVE_INCOMPLETE = 3    /* once a call, before the first wave that lacks its end */
} sqtt_info;

typedef enum {
    SQTT_RECORD_GFXIP = 0,       /* the pointer itself is the generation, 9 to 12; the count is 0 */
    SQTT_RECORD_OCCUPANCY = 1,   /* sqtt_occupancy */
    SQTT_RECORD_COUNTERS = 2,    /* sqtt_counters */
    SQTT_RECORD_WAVE = 3,        /* sqtt_wave */
    SQTT_RECORD_INFO = 4,        /* sqtt_info */
    SQTT_RECORD_EVENT = 5,       /* sqtt_event */
    SQTT_RECORD_SHADER_DATA = 6, /* sqtt_shader_data */
    SQTT_RECORD_REALTIME = 7,    /* sqtt_realtime */
    SQTT_RECORD_FREQUENCY = 8,   /* uint64_t: the realtime counter's frequency in Hz */
    SQTT_RECORD_OTHER_SIMD = 9,  /* sqtt_other_simd */
    SQTT_RECORD_DISPATCH = 10,   /* sqtt_dispatch */
    SQTT_RECORD_MARKER = 11      /* not implemented */
} sqtt_record_type;

/* An ELF address in a code object, or a GPU address if code_object is 0. Both 0 means unknown. */
typedef struct {
    uint64_t address, code_object;
} sqtt_pc;

/* A wave starting or ending anywhere in the shader engine. */
typedef struct {
    sqtt_pc pc; /* its kernel's entry */
    uint64_t time;
    uint8_t reserved;
    uint8_t cu; /* from gfx10, the WGP in bits 0-6 and the shader array in bit 7 */
    uint8_t simd, slot;
    uint32_t start : 1, me : 3, pipe : 4, has_workgroup : 1, workgroup : 7, cluster : 5;
} sqtt_occupancy;

/* Four SQ counters of one CU over one period (gfx9). Bank 1 holds counters 4 to 7. */
typedef struct {
    int64_t time;
    uint16_t counts[4];
    uint8_t cu, bank;
} sqtt_counters;

typedef struct {
    int32_t state; /* 1 idle, 2 executing, 3 waiting, 4 stalled */
    int32_t cycles;
} sqtt_state;

typedef struct {
    /* 0 none, 1 SMEM, 2 SALU, 3 VMEM, 4 FLAT, 5 LDS, 6 VALU, 7 branch taken, 8 branch not taken,
     * 9 immediate, 10 trap or context save, 11 message, 12 BVH */
    uint32_t category : 8;
    uint32_t stall : 24; /* from time to the issue */
    int32_t duration;    /* the stall plus the time to issue (gfx9) or to execute (later) */
    int64_t time;        /* the first attempt to issue */
    sqtt_pc pc;
} sqtt_instruction;

/* A wave of the traced unit. The arrays are valid until the callback returns. */
typedef struct {
    uint8_t cu, simd, slot;
    uint8_t contexts;   /* how often its context was switched */
    uint8_t dispatcher; /* the pipe in bits 0-3, the micro engine in bits 4-6 */
    uint8_t workgroup, cluster, reserved;
    uint64_t size; /* of this record */
    int64_t begin, end;
    uint64_t state_count, instruction_count;
    sqtt_state *states; /* end to end from begin */
    sqtt_instruction *instructions;
} sqtt_wave;

/* A flush, stall, load or loss. The types are those of occupancy.json; see
 * docs/reference/export.md. */
typedef struct {
    uint64_t size;
    int64_t time;
    uint32_t type;
    uint8_t me, pipe;
    uint16_t flags; /* 1 per pipe, 2 bottom of pipe */
    uint64_t payload, byte_offset;
} sqtt_event;

typedef struct {
    int64_t time;
    uint64_t value;
    uint8_t cu, simd, slot;
    uint8_t flags; /* 1 from s_ttracedata_imm, 2 from the trap handler */
    uint32_t reserved;
} sqtt_shader_data;

typedef struct {
    int64_t time;
    uint64_t ticks; /* the realtime counter */
    uint64_t reserved;
} sqtt_realtime;

/* A memory instruction of the neighbouring SIMD (from gfx11). */
typedef struct {
    uint64_t size;
    int64_t time;
    uint16_t cycles;
    uint8_t wgp, category;
} sqtt_other_simd;

/* A kernel launch. */
typedef struct {
    uint64_t size;
    int64_t time;
    uint8_t me, pipe;
    uint16_t user_sgprs;
    uint32_t flags; /* 1, 2 scalar and vector cache invalidate, 4 context restore, 8 scratch */
    uint32_t vgprs, sgprs, lds_bytes, workgroup_size[3];
    uint64_t reserved, byte_offset;
    sqtt_pc entry;
} sqtt_dispatch;

/* Sets *buffer and *length to one shader engine's whole trace and returns anything but 0, or
 * returns 0 when there is none left. The buffer must stay unchanged until the next call. */
typedef uint64_t (*sqtt_data_callback)(uint8_t **buffer, uint64_t *length, void *user);

/* Receives count records of one type. A list may come in several pieces. Any status but
 * SQTT_SUCCESS ends the parse, which then returns it. */
typedef sqtt_status (*sqtt_record_callback)(sqtt_record_type type, void *records, uint64_t count,
                                            void *user);

/* Copies LLVM's text for the instruction at pc into text, which has room for *length bytes, and
 * sets *length to the bytes used and *size to the instruction's size. If there is too little room,
 * sets *length to what is needed and returns SQTT_OUT_OF_RESOURCES. Any other failure means that
 * there is no code at pc. It is asked for the instructions that waves can reach, executed or not.
 */
typedef sqtt_status (*sqtt_isa_callback)(char *text, uint64_t *size, uint64_t *length, sqtt_pc pc,
                                         void *user);

/* Decodes every buffer to the records of AMD's release 0.1.6, with the events and dispatches of
 * 0.2. Callbacks run on the calling thread, and isa may be null. After a buffer that is no trace
 * the others are still decoded, and the result is SQTT_INVALID_SHADER_DATA. */
sqtt_status rocprof_trace_decoder_parse_data(sqtt_data_callback data, sqtt_record_callback records,
                                             sqtt_isa_callback isa, void *user);

/* Static text for any value. */
const char *rocprof_trace_decoder_get_info_string(sqtt_info info);
const char *rocprof_trace_decoder_get_status_string(sqtt_status status);

typedef struct {
    uint64_t size; /* of this structure */
    uint32_t major, minor, patch;
} sqtt_version;

/* The release of AMD's whose interface this is. */
sqtt_status rocprof_trace_decoder_get_version(sqtt_version *version);

/* A decoder that remembers code, callbacks and a filter. Any number of threads may use one at once,
 * and so may its callbacks. A call keeps the settings that it began with. A handle that was never
 * made, or was destroyed, gives SQTT_INVALID_ARGUMENT. */
typedef struct {
    uint64_t id;
} sqtt_handle;

sqtt_status rocprof_trace_decoder_create_handle(sqtt_handle *handle);
sqtt_status rocprof_trace_decoder_destroy_handle(sqtt_handle handle);

/* Copies a code object, in place of any with the same id. The trace's markers name it by id. An
 * address that no marker covers is looked for in the size bytes from address, latest load first.
 * Gives SQTT_ERROR unless elf is one code object, and SQTT_NOT_IMPLEMENTED for an unknown GPU. */
sqtt_status rocprof_trace_decoder_codeobj_load(sqtt_handle handle, uint64_t id, uint64_t address,
                                               uint64_t size, const void *elf, uint64_t elf_size);

/* Gives SQTT_ERROR if no such object is loaded. */
sqtt_status rocprof_trace_decoder_codeobj_unload(sqtt_handle handle, uint64_t id);

/* Takes instructions from isa instead of the loaded code objects. Null undoes that. */
sqtt_status rocprof_trace_decoder_set_isa_callback(sqtt_handle handle, sqtt_isa_callback isa,
                                                   void *user);

/* Takes buffers from data instead of the arguments of parse. Null undoes that. */
sqtt_status rocprof_trace_decoder_set_se_data_callback(sqtt_handle handle, sqtt_data_callback data,
                                                       void *user);

/* Occupancy, shader data or realtime records come singly, without waiting for the buffer's end. */
#define SQTT_IMMEDIATE 1

typedef struct {
    uint64_t size; /* at least that of this structure: the distance to the next request */
    sqtt_record_type type;
    uint32_t flags; /* 0 or SQTT_IMMEDIATE */
} sqtt_record_request;

typedef struct {
    uint64_t size; /* at least that of this structure */
    const sqtt_record_request *requests;
    uint64_t count;
} sqtt_record_filter;

/* Chooses what parse and quick_scan deliver. Null chooses everything. An unknown or repeated type
 * or a wrong flag gives SQTT_INVALID_ARGUMENT, and SQTT_RECORD_MARKER gives SQTT_NOT_IMPLEMENTED.
 * The earlier filter then stays. */
sqtt_status rocprof_trace_decoder_set_record_filter(sqtt_handle handle,
                                                    const sqtt_record_filter *filter);

/* Decodes one shader engine's whole trace to the records of AMD's release 0.2. If waves are wanted,
 * a handle with neither a code object nor an ISA callback gives SQTT_NOT_IMPLEMENTED. */
sqtt_status rocprof_trace_decoder_parse(sqtt_handle handle, const void *data, uint64_t size,
                                        sqtt_record_callback records, void *user);

/* Delivers the dispatches of one chunk of a trace, and the flushes and timestamps of its queues.
 * Their time is 0, and their byte_offset counts from data. Chunk 0 begins with the trace's header,
 * and a chunk holds whole tokens and at least 8 bytes. A chunk waits for another thread to scan the
 * chunk before it, and gives SQTT_OUT_OF_RESOURCES after a second in which no scan ran. Its
 * callbacks wait up to a second for those of that chunk to end. Without data it does nothing and
 * succeeds. */
sqtt_status rocprof_trace_decoder_quick_scan(sqtt_handle handle, uint64_t chunk_index,
                                             const void *data, uint64_t size,
                                             sqtt_record_callback records, void *user);

/* Writes the tokens of a chunk that start from the byte begin up to the byte end as a trace of
 * their own, and sets *out_size to its length. If *out_size was less, it writes nothing and gives
 * SQTT_OUT_OF_RESOURCES. The range must be longer than 8 bytes. Unless the chunk is the first, the
 * one before it must be among the last 1024 that were scanned. */
sqtt_status rocprof_trace_decoder_build_standalone(sqtt_handle handle, uint64_t chunk_index,
                                                   const void *data, uint64_t size, uint64_t begin,
                                                   uint64_t end, void *out, uint64_t *out_size);

#ifdef __cplusplus
}
#endif

#endif
