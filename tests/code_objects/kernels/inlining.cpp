// Kernels with nested inlining, a call, templates, LDS and scratch.

#include "math.h"

#define KERNEL __attribute__((amdgpu_kernel, visibility("protected")))

static __attribute__((address_space(3), loader_uninitialized)) float tile[256];

extern "C" KERNEL void two_sites(float* out, const float* in, int count) {
  int lane = __builtin_amdgcn_workitem_id_x();
  float sum = blend(in, lane, 0.5f);
  for (int step = 0; step < count; ++step)
    sum += blend(out, lane + step, sum);
  tile[lane] = sum;
  __builtin_amdgcn_s_barrier();
  out[lane] = tile[255 - lane];
}

__attribute__((noinline)) float polish(const float* in, float value) {
  return blend(in, 3, value) / value;
}

template <unsigned long Count>
__attribute__((noinline)) void spread(float* out, const float* in, int pick) {
  volatile float local[Count];
  auto fill = [&](int index) { local[index] = polish(in, fetch(in, index)); };
  for (int index = 0; index < Count; ++index) fill(index);
  out[__builtin_amdgcn_workitem_id_x()] = local[pick];
}

KERNEL void calls(float* out, const float* in, int pick) {
  spread<4>(out, in, pick);
  spread<40>(out + 64, in, pick);
}
