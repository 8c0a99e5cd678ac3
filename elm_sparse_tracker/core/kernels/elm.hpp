// The kernel of filters/elm.py, for the x86 processors that multiply bytes (AVX-512 VNNI). On all
// others, BLAS is faster than a product of integers.
#pragma once

#include <immintrin.h>

#include "arrays.hpp"

__attribute__((target("avx512f,avx512bw,avx512vnni"))) Array<float> rounded_product(
    View<const float> samples, View<const float> weights, float largest_weight) {
  constexpr int rows = 6, vectors = 4, width = 16 * vectors;
  const int count = samples.side(0), length = samples.side(1), nodes = weights.side(1);
  const int words = (length + 3) / 4;
  require(weights.side(0) == length && largest_weight > 0);

  // Each sample has its own step. The weights are unsigned, so each sum starts below zero.
  const Array<std::int8_t> bytes({count + rows, 4 * words}, 0);
  std::vector<float> steps(count + rows);
  std::vector<int> starts(count + rows);
  for (int row = 0; row < count; ++row) {
    const float* __restrict sample = &samples[long(row) * length];
    std::int8_t* __restrict rounded = &bytes[long(row) * 4 * words];
    float largest = 1e-30f;
    int sum = 0;
    for (int i = 0; i < length; ++i) largest = std::max(largest, std::abs(sample[i]));
    const float gain = 127 / largest;
    for (int i = 0; i < length; ++i) sum += rounded[i] = int(sample[i] * gain + 128.5f) - 128;
    steps[row] = largest * largest_weight / (127 * 127), starts[row] = -128 * sum;
  }

  Array<float> products({count, nodes});
  const Array<std::uint32_t> panel({words, width});
  for (int first = 0; first < nodes; first += width) {
    const int columns = std::min(width, nodes - first);
    const float gain = 127 / largest_weight;
    std::fill_n(panel.data, panel.size(), 0);
    for (int i = 0; i < length; ++i) {
      const float* __restrict from = &weights[long(i) * nodes + first];
      std::uint32_t* __restrict to = &panel[i / 4 * width];
      for (int j = 0; j < columns; ++j) to[j] |= std::uint32_t(from[j] * gain + 128.5f) << i % 4 * 8;
    }
    for (int top = 0; top < count; top += rows) {
      __m512i sums[rows * vectors];
#pragma GCC unroll 24
      for (int k = 0; k < rows * vectors; ++k) sums[k] = _mm512_set1_epi32(starts[top + k / vectors]);
      for (int word = 0; word < words; ++word) {
#pragma GCC unroll 24
        for (int k = 0; k < rows * vectors; ++k) {
          int four;
          std::memcpy(&four, &bytes[4 * (long(top + k / vectors) * words + word)], 4);
          const __m512i column = _mm512_load_si512(&panel[word * width + k % vectors * 16]);
          sums[k] = _mm512_dpbusd_epi32(sums[k], column, _mm512_set1_epi32(four));
        }
      }
      int tile[rows][width];
#pragma GCC unroll 24
      for (int k = 0; k < rows * vectors; ++k) _mm512_storeu_si512(&tile[k / vectors][k % vectors * 16], sums[k]);
      for (int row = top; row < std::min(top + rows, count); ++row) {
        float* __restrict to = &products[long(row) * nodes + first];
        for (int j = 0; j < columns; ++j) to[j] = tile[row - top][j] * steps[row];
      }
    }
  }
  return products;
}
