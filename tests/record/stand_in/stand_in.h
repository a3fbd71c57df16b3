// What the parts of the stand-in SDK share. It takes its orders from the environment:
//
//   STAND_IN_ROCM    the release to play: 6.4, 7.0, 7.1, 7.2, 7.14, 10.0 or future
//   STAND_IN_GPUS    names apart by spaces; one that begins with `-` is hidden from HSA
//   STAND_IN_TRACES  the path of each trace to replay, with %s for the GPU and %d for the engine
//   STAND_IN_FAILS   a function that returns an error, without `rocprofiler_`
//   STAND_IN_COPY_MS how long it takes to copy each engine's trace, after the kernel has ended
//   STAND_IN_FATAL   the engine during whose copy the process is killed
//
// A call that the real SDK would refuse gets its status. What it would answer with a hang, a
// crash or silence ends the process with status 99. What the tool asks for is printed to stdout.
#pragma once

#include "sdk.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OK ROCPROFILER_STATUS_SUCCESS
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define REQUIRE(rule) ((rule) ? (void)0 : broken(#rule, __func__))
#define REFUSE_IF(condition, status)                                                               \
    if (condition) return status
// Begins each function of the interface, and each that works only while the tool is initialized.
#define CALL() REFUSE_IF(is_failing(__func__), GENERIC_ERROR)
#define CONFIGURING_CALL()                                                                         \
    CALL();                                                                                        \
    REFUSE_IF(!is_configuring, CONFIGURATION_LOCKED)

enum { MOST_GPUS = 4, MOST_CONTEXTS = 8, ENGINES = 4 };

struct release {
    const char *name;
    uint32_t version;
    // Of the data callback.
    enum { SHAPE_A, SHAPE_B, SHAPE_C, SHAPE_UNKNOWN } shape;
    bool has_agents_in_counter_ids;
};

typedef int set_api_table_t(const char *name, uint64_t version, uint64_t instance, void **tables,
                            uint64_t count);

typedef void tracing_callback_t(rocprofiler_callback_tracing_record_t, user_data_t *, void *);

struct context {
    _Atomic bool is_started;
    bool traces_dispatches, traces_devices, counts, samples;
    // By kind.
    tracing_callback_t *tracing[ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH + 1];
};

struct dispatch {
    int gpu;
    uint64_t thread;
    rocprofiler_dispatch_counting_service_data_t data;
    // The services share it.
    user_data_t slot;
    bool is_traced;
    handle_t counter_config;
    uint64_t code_base;
};

// registration.c
extern const struct release *release;
extern bool is_configuring;
extern rocprofiler_agent_v0_t gpus[MOST_GPUS];
extern struct context contexts[MOST_CONTEXTS];
_Noreturn void broken(const char *rule, const char *function);
bool is_failing(const char *function);
int find_gpu(handle_t agent);
struct context *find_context(handle_t id);
void report(uint32_t kind, uint32_t operation, uint32_t phase, const struct dispatch *, void *);
void load_tools(void);
bool is_7_14_or_later(void);

// runtime.c
extern _Atomic bool is_hsa_up;
extern _Thread_local bool is_completion_thread;
char *read_file(const char *path, size_t *size);
pc_t locate(int gpu, uint64_t address);
void await_kernels(void);

// trace.c
extern _Atomic bool fills_buffers;
void build_trace_packets(void);
void offer_trace(struct dispatch *);
void complete_trace(const struct dispatch *);
void switch_device_traces(const struct context *, bool is_on);
void await_device_traces(void);

// counters.c
bool load_definitions(void);
const char *trace_counter_name(int gpu, handle_t counter);
void offer_counting(struct dispatch *);
void complete_counting(const struct dispatch *);

// sampling.c
extern _Atomic uint64_t dropped_samples;
void take_samples(const struct dispatch *);
