// Included, so that inline chains cross files.

#define INLINE static inline __attribute__((always_inline))

INLINE float fetch(const volatile float* from, int index) {
  return from[index];
}

INLINE float blend(const volatile float* from, int index, float weight) {
  float left = fetch(from, index);
  if (left < 0) return weight;
  return left * weight + fetch(from, index + 64);
}
