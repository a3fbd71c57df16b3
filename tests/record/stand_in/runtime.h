// What the program asks of its GPU runtime. The stand-in SDK plays that too.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Each code object has these two kernels. The second is at no address that a trace holds.
enum kernel { GEMM, FILL, KERNELS };

struct runtime {
    void (*start)(void);

    // From memory, or from the file itself where `uri` says. Returns the object's id.
    uint64_t (*load)(int gpu, const char *path, const char *uri);
    void (*unload)(uint64_t object);
    void (*launch)(uint64_t object, enum kernel);
    void (*await_kernels)(void);
    void (*await_device_traces)(void);
    void (*hang_gpu)(void);
    void (*use_queue)(uint64_t id);
    void (*fill_trace_buffers)(void);
    void (*drop_samples)(uint64_t count);
};
