// PC sampling. Every dispatch yields the same made-up samples in the kernel of the gfx942 fixture.
//
// As in the real SDK, a sample is placed in its code object only when it leaves the buffer, and
// what the tool does not flush stays there.
#include "stand_in.h"

#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#define PCS(name) ROCPROFILER_PC_SAMPLING_##name

typedef rocprofiler_pc_sampling_configuration_t choice_t;
typedef rocprofiler_pc_sampling_record_stochastic_v0_t stochastic_t;
typedef rocprofiler_pc_sampling_record_host_trap_v0_t host_trap_t;
typedef void records_t(handle_t context, handle_t buffer, rocprofiler_record_header_t **, size_t,
                       void *user, uint64_t dropped);

enum { BUFFER = 77, CAPACITY = 1024, POWER_OF_TWO = 1 };
enum { VALU = 1, MATRIX = 2, LDS = 5, NO_INST = 15 };
enum { ISSUED, ALU_DEPENDENCY = 2, WAITCNT = 3, BARRIER_WAIT = 5, ARBITER_NOT_WIN = 6 };

// 100 valid samples, of which the last is outside every code object.
static const struct hot_spot {
    uint64_t address;
    int count, reason, instruction_type;
} hot_spots[] = {
    {0x16ec, 45, WAITCNT, NO_INST},       // s_waitcnt vmcnt(0)
    {0x16fc, 20, BARRIER_WAIT, NO_INST},  // s_barrier
    {0x172c, 10, ISSUED, MATRIX},         // v_mfma
    {0x172c, 6, ARBITER_NOT_WIN, MATRIX}, // v_mfma
    {0x1768, 8, ALU_DEPENDENCY, MATRIX},  // v_mfma
    {0x1718, 6, ISSUED, LDS},             // ds_read_b64
    {0x16a8, 4, ISSUED, VALU},            // v_lshlrev_b64
    {1 << 30, 1, WAITCNT, NO_INST},
};

static const choice_t choices[] = {
    {sizeof(choice_t), PCS(METHOD_HOST_TRAP), PCS(UNIT_TIME), 1, 100000, 0},
    {sizeof(choice_t), PCS(METHOD_STOCHASTIC), PCS(UNIT_CYCLES), 256, 1u << 31, POWER_OF_TWO},
};

_Atomic uint64_t dropped_samples;
// By GPU, or 0.
static uint32_t methods[MOST_GPUS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_in_callback;
static struct {
    handle_t context;
    records_t *receive;
    void *user;
    size_t watermark, count;
    // An invalid sample has no size.
    stochastic_t samples[CAPACITY];
    int gpus[CAPACITY];
} buffer;

// The driver's session does not pass to the child of a fork.
static pid_t session_owner;

static status_t check_support(int gpu) {
    const char *is_enabled = getenv("ROCPROFILER_PC_SAMPLING_BETA_ENABLED");
    REFUSE_IF(!is_enabled || strcmp(is_enabled, "ON") != 0, NOT_IMPLEMENTED);
    REFUSE_IF(gpu < 0, AGENT_NOT_FOUND);
    return gpus[gpu].gfx_target_version / 100 == 904 ? OK : NOT_AVAILABLE;
}

status_t rocprofiler_query_pc_sampling_agent_configurations(
    handle_t agent, status_t list(const choice_t *, size_t, void *), void *user) {
    CALL();
    status_t status = check_support(find_gpu(agent));
    return status == OK ? list(choices, LENGTH(choices), user) : status;
}

status_t rocprofiler_create_buffer(handle_t context, size_t size, size_t watermark, uint32_t policy,
                                   records_t *receive, void *user, handle_t *id) {
    CONFIGURING_CALL();
    REFUSE_IF(!find_context(context), CONTEXT_NOT_FOUND);
    REQUIRE(policy == ROCPROFILER_BUFFER_POLICY_LOSSLESS && id->handle == 0);
    REQUIRE(watermark <= size && size <= sizeof buffer.samples);
    buffer.context = context;
    buffer.receive = receive;
    buffer.user = user;
    buffer.watermark = watermark;
    id->handle = BUFFER;
    return OK;
}

status_t rocprofiler_configure_pc_sampling_service(handle_t id, handle_t agent, uint32_t method,
                                                   uint32_t unit, uint64_t interval,
                                                   handle_t buffer_id, int flags) {
    CONFIGURING_CALL();
    struct context *context = find_context(id);
    int gpu = find_gpu(agent);
    status_t status = check_support(gpu);
    REFUSE_IF(status != OK, status);
    REFUSE_IF(!context, CONTEXT_NOT_FOUND);
    REFUSE_IF(context->counts, CONTEXT_CONFLICT);
    REFUSE_IF(buffer_id.handle != BUFFER || buffer.context.handle != id.handle, BUFFER_NOT_FOUND);
    REFUSE_IF(methods[gpu], SERVICE_ALREADY_CONFIGURED);
    const choice_t *choice = &choices[method == PCS(METHOD_STOCHASTIC)];
    REFUSE_IF(method != choice->method || unit != choice->unit || flags != 0 ||
                  interval < choice->min_interval || interval > choice->max_interval ||
                  (choice->flags == POWER_OF_TWO && (interval & (interval - 1))),
              INVALID_ARGUMENT);
    printf("GPU %d samples: method %u, unit %u, every %" PRIu64 "\n", gpu, method, unit, interval);
    methods[gpu] = method;
    session_owner = getpid();
    context->samples = true;
    return OK;
}

static host_trap_t without_state(const stochastic_t *sample) {
    return (host_trap_t){
        sizeof(host_trap_t),    sample->hw_id,        sample->pc,
        sample->exec_mask,      sample->timestamp,    sample->dispatch_id,
        sample->correlation_id, sample->workgroup_id, sample->wave_in_group,
    };
}

static void empty_buffer(void) {
    static host_trap_t traps[CAPACITY];
    static rocprofiler_record_header_t headers[CAPACITY], *list[CAPACITY];
    for (size_t index = 0; index < buffer.count; index++) {
        stochastic_t *sample = &buffer.samples[index];
        sample->pc = locate(buffer.gpus[index], sample->pc.code_object_offset);
        traps[index] = without_state(sample);
        rocprofiler_record_header_t *header = list[index] = &headers[index];
        *header = (rocprofiler_record_header_t){ROCPROFILER_BUFFER_CATEGORY_PC_SAMPLING,
                                                PCS(RECORD_STOCHASTIC_V0_SAMPLE), sample};
        if (sample->size == 0) {
            header->kind = PCS(RECORD_INVALID_SAMPLE);
        } else if (methods[buffer.gpus[index]] == PCS(METHOD_HOST_TRAP)) {
            header->kind = PCS(RECORD_HOST_TRAP_V0_SAMPLE);
            header->payload = &traps[index];
        }
    }
    is_in_callback = true;
    buffer.receive(buffer.context, (handle_t){BUFFER}, list, buffer.count, buffer.user,
                   dropped_samples);
    is_in_callback = false;
    memset(buffer.samples, 0, sizeof buffer.samples);
    memset(traps, 0, sizeof traps);
    buffer.count = 0;
}

status_t rocprofiler_flush_buffer(handle_t id) {
    CALL();
    REFUSE_IF(id.handle != BUFFER, BUFFER_NOT_FOUND);
    REQUIRE(!is_in_callback);
    pthread_mutex_lock(&lock);
    empty_buffer();
    pthread_mutex_unlock(&lock);
    return OK;
}

static void add(int gpu, stochastic_t sample) {
    buffer.gpus[buffer.count] = gpu;
    buffer.samples[buffer.count++] = sample;
    if (buffer.count * sizeof sample >= buffer.watermark) empty_buffer();
}

void take_samples(const struct dispatch *dispatch) {
    if (getpid() != session_owner) return;
    if (!methods[dispatch->gpu] || !find_context(buffer.context)->is_started) return;
    // No two fields of a word have the same value, so that a mix-up shows.
    stochastic_t sample = {
        .size = sizeof sample,
        .flags = 1,
        .wave_in_group = 3,
        .hw_id = {5, 7, 2, 4, 9, 1, 6, 11, 8, 10, 3},
        .exec_mask = UINT64_MAX,
        .workgroup_id = {12, 1, 0},
        .wave_count = 14,
        .timestamp = dispatch->data.start_timestamp,
        .dispatch_id = dispatch->data.dispatch_info.dispatch_id,
        .correlation_id = dispatch->data.correlation_id,
        .snapshot = {.issued_pipes = 0x201, .stalled_pipes = 0x004, .dual_issue = 1},
        .memory_counters = {1, 2, 3, 4, 5, 6},
    };
    pthread_mutex_lock(&lock);
    for (const struct hot_spot *spot = hot_spots; spot < hot_spots + LENGTH(hot_spots); spot++) {
        sample.pc.code_object_offset = dispatch->code_base + spot->address;
        sample.wave_issued = spot->reason == ISSUED;
        sample.inst_type = spot->instruction_type;
        sample.snapshot.reason = spot->reason;
        for (int left = spot->count; left > 0; left--, sample.timestamp += 200)
            add(dispatch->gpu, sample);
    }
    if (methods[dispatch->gpu] == PCS(METHOD_STOCHASTIC)) add(dispatch->gpu, (stochastic_t){0});
    pthread_mutex_unlock(&lock);
}
