// A GPU that runs no code, but follows queues, signals and the profiling registers of gfx9.
//
// A kernel appends the test's file `engine-N` to each engine that is tracing, and adds
// event * (engine + 1) to each SQ counter that is counting. Kernels hang while the file `hang`
// exists. Every packet is logged to the file `packets`.
#include "device.h"

#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

struct queue {
    hsa_barrier_and_packet_t *ring;
    uint32_t size;
    _Atomic uint64_t *read_index;
    atomic_bool is_destroyed;
    pthread_t thread;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t registers[ENGINES][0x10000];
static uint32_t selected = ALL_ENGINES;

static bool is_selected(uint32_t engine) {
    return selected & ALL_ENGINES || (selected >> 16 & 0xff) == engine;
}

static void write_register(uint16_t number, uint32_t value) {
    if (number == GRBM_GFX_INDEX) selected = value;
    for (uint32_t engine = 0; engine < ENGINES; engine++) {
        uint32_t *own = registers[engine];
        if (!is_selected(engine) && number != PERFMON_CNTL) continue;
        if (number == TRACE_MODE && value & TRACE_ON) own[TRACE_WPTR] = 0;
        if (number == PERFMON_CNTL && (value & 0xf) == PERFMON_RESET)
            memset(own + SQ_COUNTER_VALUE, 0, SQ_COUNTERS * sizeof(uint64_t));
        own[number] = value;
    }
}

static void copy_data(const uint32_t *body) {
    enum { REGISTER = 0, COUNTER = 4, IMMEDIATE = 5, WIDE = 1 << 16 };
    uint32_t source = body[0] & 0xf, destination = body[0] >> 8 & 0xf, engine = 0;
    while (engine < ENGINES - 1 && !is_selected(engine))
        engine++;
    const uint32_t *value = source == IMMEDIATE ? &body[1] : &registers[engine][(uint16_t)body[1]];
    if (destination == REGISTER || destination == COUNTER)
        write_register(body[3], *value);
    else
        device_copy((void *)(body[3] | (uint64_t)body[4] << 32), value, body[0] & WIDE ? 8 : 4);
}

static void run_commands(const uint32_t *packet) {
    const uint32_t *jump = packet + 1;
    REQUIRE((jump[0] >> 8 & 0xff) == INDIRECT_BUFFER);
    const uint32_t *command = (void *)(jump[1] | (uint64_t)(jump[2] & 0xffff) << 32);
    for (const uint32_t *end = command + (jump[3] & 0xfffff); command < end;) {
        REQUIRE(command[0] >> 30 == 3);
        uint32_t opcode = command[0] >> 8 & 0xff, words = (command[0] >> 16 & 0x3fff) + 1;
        for (uint32_t i = 1; opcode == SET_UCONFIG_REG && i < words; i++)
            write_register(UCONFIG_BASE + command[1] + i - 1, command[1 + i]);
        if (opcode == COPY_DATA) copy_data(command + 1);
        command += 1 + words;
    }
}

static void replay_trace(uint32_t engine) {
    uint32_t *own = registers[engine];
    char name[32];
    size_t size, used = own[TRACE_WPTR] * TRACE_BLOCK, capacity = own[TRACE_SIZE] * PAGE;
    snprintf(name, sizeof name, "engine-%u", engine);
    char *trace = read_test_file(name, &size);
    if (!trace) return;
    if (size > capacity - used) size = capacity - used;
    uint64_t base = (own[TRACE_BASE] | (uint64_t)own[TRACE_BASE2] << 32) * PAGE;
    device_copy((char *)base + used, trace, size);
    own[TRACE_WPTR] += size / TRACE_BLOCK;
    free(trace);
}

static void run_kernel(void) {
    for (uint32_t engine = 0; engine < ENGINES; engine++) {
        uint32_t *own = registers[engine];
        if (own[TRACE_MODE] & TRACE_ON) replay_trace(engine);
        for (int i = 0; i < SQ_COUNTERS && (own[PERFMON_CNTL] & 0xf) == PERFMON_START; i++)
            own[SQ_COUNTER_VALUE + 2 * i] += (own[SQ_COUNTER_SELECT + i] & 0x1ff) * (engine + 1);
    }
}

static _Atomic int64_t *value_of(hsa_signal_t signal) {
    return (_Atomic int64_t *)&((amd_signal_t *)signal.handle)->value;
}

static bool can_run(const hsa_barrier_and_packet_t *packet, uint8_t type) {
    if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) return !test_says("hang");
    for (int i = 0; type == HSA_PACKET_TYPE_BARRIER_AND && i < 5; i++)
        if (packet->dep_signal[i].handle && *value_of(packet->dep_signal[i]) != 0) return false;
    return type != HSA_PACKET_TYPE_INVALID;
}

static void log_packet(const hsa_barrier_and_packet_t *packet) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/packets", getenv("SIMULATED_DEVICE"));
    FILE *log = fopen(path, "a");
    REQUIRE(log && fwrite(packet, sizeof *packet, 1, log) == 1 && fclose(log) == 0);
}

static void *serve(void *argument) {
    struct queue *queue = argument;
    while (!queue->is_destroyed) {
        hsa_barrier_and_packet_t *slot = &queue->ring[*queue->read_index % queue->size];
        uint8_t type = atomic_load((_Atomic uint16_t *)&slot->header);
        if (!can_run(slot, type)) {
            usleep(200);
            continue;
        }
        hsa_barrier_and_packet_t packet = *slot;
        pthread_mutex_lock(&lock);
        log_packet(&packet);
        if (type == HSA_PACKET_TYPE_VENDOR_SPECIFIC) run_commands((uint32_t *)slot);
        if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) run_kernel();
        pthread_mutex_unlock(&lock);
        slot->header = HSA_PACKET_TYPE_INVALID;
        ++*queue->read_index;
        // Below zero, the signal was shared or was not reset.
        if (packet.completion_signal.handle) REQUIRE(--*value_of(packet.completion_signal) >= 0);
    }
    return NULL;
}

struct queue *queue_start(uint64_t ring, uint32_t ring_bytes, uint64_t read_index) {
    struct queue *queue = calloc(1, sizeof *queue);
    queue->ring = (void *)ring;
    queue->size = ring_bytes / sizeof *queue->ring;
    queue->read_index = (void *)read_index;
    REQUIRE(pthread_create(&queue->thread, NULL, serve, queue) == 0);
    return queue;
}

void queue_stop(struct queue *queue) {
    queue->is_destroyed = true;
    pthread_join(queue->thread, NULL);
    free(queue);
}
