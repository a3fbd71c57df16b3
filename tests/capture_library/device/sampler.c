// Stands in for ROCr's PC sampling, whose trap handler cannot run on the simulated GPU.
//
// Each start replays the test's file `samples` from another thread, in whole buffers, and loses
// three samples. The rest stays behind until a flush.
#include "device.h"

#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ven_amd_pc_sampling.h>
#include <pthread.h>
#include <string.h>

#define PCS(name) hsa_ven_amd_pcs_##name

enum { SAMPLE = sizeof(perf_sample_snapshot_v1_t), DRIVER_ID = 7, HANDLE = 99, LOST = 3 };

static const PCS(configuration_t) configurations[] = {
    {HSA_VEN_AMD_PCS_METHOD_HOSTTRAP_V1, HSA_VEN_AMD_PCS_INTERVAL_UNITS_MICRO_SECONDS, 1, 1000, 0},
    {HSA_VEN_AMD_PCS_METHOD_STOCHASTIC_V1, HSA_VEN_AMD_PCS_INTERVAL_UNITS_CLOCK_CYCLES, 256,
     1u << 31, HSA_VEN_AMD_PCS_CONFIGURATION_FLAGS_INTERVAL_POWER_OF_2},
    {.method = 9}, // From a later ROCr.
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_in_callback;
static struct session {
    bool exists, is_running;
    pthread_t thread;
    PCS(data_ready_callback_t) ready;
    void *client;
    char *samples;
    size_t size, delivered, offered, lost, buffer_size;
} session;

static hsa_status_t copy(void *source, size_t size, void *destination) {
    REQUIRE(is_in_callback && source == &session);
    if (size != session.offered) return HSA_STATUS_ERROR_EXCEPTION;
    memcpy(destination, session.samples + session.delivered, size);
    return HSA_STATUS_SUCCESS;
}

static void deliver(size_t at_least) {
    pthread_mutex_lock(&lock);
    for (size_t left; (left = session.size - session.delivered) >= at_least; session.lost = 0) {
        session.offered = left < session.buffer_size ? left : session.buffer_size;
        is_in_callback = true;
        session.ready(session.client, session.offered, session.lost, copy, &session);
        is_in_callback = false;
        session.delivered += session.offered;
    }
    pthread_mutex_unlock(&lock);
}

static void *deliver_whole_buffers(void *) {
    deliver(session.buffer_size);
    return NULL;
}

static void check(PCS(t) handle) {
    REQUIRE(session.exists && handle.handle == HANDLE && !is_in_callback);
}

hsa_status_t PCS(iterate_configuration)(hsa_agent_t, PCS(iterate_configuration_callback_t) visit,
                                        void *data) {
    size_t count = test_says("no-sampling") ? 0 : sizeof configurations / sizeof *configurations;
    for (size_t i = 0; i < count; i++)
        visit(&configurations[i], data);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t PCS(create)(hsa_agent_t agent, PCS(method_kind_t) method, PCS(units_t) units,
                         size_t interval, size_t latency, size_t buffer_size,
                         PCS(data_ready_callback_t) ready, void *client, PCS(t) * handle) {
    hsa_device_type_t type;
    REQUIRE(!hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type) &&
            type == HSA_DEVICE_TYPE_GPU);
    REQUIRE(method <= HSA_VEN_AMD_PCS_METHOD_STOCHASTIC_V1);
    const PCS(configuration_t) *offer = &configurations[method];
    REQUIRE(units == offer->units && latency > 0);
    REQUIRE(interval >= offer->min_interval && interval <= offer->max_interval);
    REQUIRE(!offer->flags || __builtin_popcountl(interval) == 1);
    REQUIRE(buffer_size > 0 && buffer_size % (2 * SAMPLE) == 0);
    if (session.exists || test_says("busy")) return (hsa_status_t)HSA_STATUS_ERROR_RESOURCE_BUSY;
    session = (struct session){true, .ready = ready, .client = client, .buffer_size = buffer_size};
    handle->handle = HANDLE;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t PCS(create_from_id)(uint32_t id, hsa_agent_t agent, PCS(method_kind_t) method,
                                 PCS(units_t) units, size_t interval, size_t latency,
                                 size_t buffer_size, PCS(data_ready_callback_t) ready, void *client,
                                 PCS(t) * handle) {
    if (id != DRIVER_ID) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    return PCS(create)(agent, method, units, interval, latency, buffer_size, ready, client, handle);
}

hsa_status_t PCS(start)(PCS(t) handle) {
    check(handle);
    if (session.is_running) return HSA_STATUS_SUCCESS;
    size_t size = 0;
    char *more = read_test_file("samples", &size);
    if (more) {
        session.samples = realloc(session.samples, session.size + size);
        memcpy(session.samples + session.size, more, size);
        session.size += size;
        session.lost += LOST;
        free(more);
    }
    session.is_running = true;
    REQUIRE(pthread_create(&session.thread, NULL, deliver_whole_buffers, NULL) == 0);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t PCS(stop)(PCS(t) handle) {
    check(handle);
    if (session.is_running) pthread_join(session.thread, NULL);
    session.is_running = false;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t PCS(flush)(PCS(t) handle) {
    check(handle);
    deliver(SAMPLE);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t PCS(destroy)(PCS(t) handle) {
    check(handle);
    REQUIRE(!session.is_running && session.delivered == session.size);
    free(session.samples);
    session.exists = false;
    return HSA_STATUS_SUCCESS;
}
