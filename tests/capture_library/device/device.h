// What the parts of the simulated device and the stand-in aqlprofile share.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// Ends the test when the code under test breaks a rule of the real interface.
#define REQUIRE(rule)                                                                              \
    ((rule) ? (void)0                                                                              \
            : (fprintf(stderr, "%s:%d: broken rule: %s\n", __FILE__, __LINE__, #rule), abort()))

enum { ENGINES = 4, SQ_COUNTERS = 8, PAGE = 4096 };

// PM4 opcodes.
enum { INDIRECT_BUFFER = 0x3f, COPY_DATA = 0x40, SET_UCONFIG_REG = 0x79 };

// gfx9's registers.
enum {
    UCONFIG_BASE = 0xc000,
    GRBM_GFX_INDEX = 0xc200,
    TRACE_BASE = 0xc330,
    TRACE_SIZE = 0xc331,
    TRACE_MODE = 0xc336,
    TRACE_BASE2 = 0xc337,
    TRACE_WPTR = 0xc339,
    SQ_COUNTER_VALUE = 0xd1c0, // Two for each counter.
    PERFMON_CNTL = 0xd808,
    SQ_COUNTER_SELECT = 0xd9c0,
};

enum { TRACE_ON = 1 << 21, TRACE_BLOCK = 32 };
enum { PERFMON_RESET, PERFMON_START, PERFMON_STOP };
#define ALL_ENGINES 0x80000000u

// Whether the test has put a file of this name into the device's folder.
bool test_says(const char *name);
// The contents of such a file, which the caller frees. NULL if there is none.
void *read_test_file(const char *name, size_t *size);

// Copies as the GPU does, which alone can address device memory.
void device_copy(void *to, const void *from, size_t size);

struct queue;
struct queue *queue_start(uint64_t ring, uint32_t ring_bytes, uint64_t read_index);
void queue_stop(struct queue *queue);
