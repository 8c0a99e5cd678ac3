// The arrays that kernels take and return, and the arithmetic that they share.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

// On x86, a kernel is built twice and the loader picks the one for the processor.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define KERNEL __attribute__((target_clones("avx2", "default"), flatten))
#else
#define KERNEL
#endif

using Byte = std::uint8_t;
using Complex = std::complex<float>;
using Shape = std::vector<int>;

inline long size_of(const Shape& shape) {
  long size = 1;
  for (int side : shape) size *= side;
  return size;
}

// A numpy array's memory in C order. Unless T is const, the kernel changes it in place.
template <class T>
struct View {
  T* data;
  Shape shape;
  long size() const { return size_of(shape); }
  int side(int axis) const { return shape.at(axis); }
  T& operator[](long index) const { return data[index]; }
};

// A new array whose values are not yet set.
template <class T>
struct Array {
  Shape shape;
  std::unique_ptr<T[]> memory;
  T* data;
  Array() : data(nullptr) {}
  explicit Array(Shape sides)
      : shape(std::move(sides)), memory(new T[size_of(shape)]), data(memory.get()) {}
  T& operator[](long index) const { return data[index]; }
};

// Shapes are checked, so that a wrong call is a ValueError and never a stray access.
inline void require(bool condition) {
  if (!condition) throw std::invalid_argument("the shapes of a kernel's arrays do not fit");
}

inline int channels_of(const View<const Byte>& image) {
  require(image.size() > 0 && (image.shape.size() == 2 || image.side(2) == 3));
  return image.shape.size() == 2 ? 1 : 3;
}

template <class T>
inline T clamp(T value, T low, T high) {
  value = value > low ? value : low;
  return value < high ? value : high;
}

inline float dot(const float* first, const float* second, int count) {
  float sum = 0;
  for (int i = 0; i < count; ++i) sum += first[i] * second[i];
  return sum;
}

inline void add_scaled(float* __restrict sum, const float* values, float factor, int count) {
  for (int i = 0; i < count; ++i) sum[i] += factor * values[i];
}

// A matrix of zeros whose rows are padded to whole blocks, so that sums of them stay in registers.
class Rows {
 public:
  const int width;

  Rows(int rows, int columns)
      : width((columns + kBlock - 1) / kBlock * kBlock), blocks_(long(rows) * width / kBlock) {}

  float* operator[](int row) { return reinterpret_cast<float*>(blocks_.data()) + row * width; }

  // result (width) = the sum over the first `count` rows of row k times factors[k * stride]
  void combine(const float* factors, int stride, int count, float* result) {
    for (int first = 0; first < width; first += kBlock) {
      Lanes sums[kVectors] = {};
      const Block* block = &blocks_[first / kBlock];
      for (int k = 0; k < count; ++k, block += width / kBlock) {
#pragma GCC unroll 5
        for (int i = 0; i < kVectors; ++i) sums[i] += factors[k * stride] * block->lanes[i];
      }
#pragma GCC unroll 5
      for (int i = 0; i < kVectors; ++i) reinterpret_cast<Lanes*>(result + first)[i] = sums[i];
    }
  }

 private:
  typedef float Lanes __attribute__((vector_size(32), aligned(4), may_alias));
  static constexpr int kVectors = 5, kBlock = 8 * kVectors;
  struct alignas(32) Block {
    Lanes lanes[kVectors];
  };
  std::vector<Block> blocks_;
};

// 1 / (1 + e^x) to 1e-6, in a form that vectorises: e^x = 2^whole * polynomial(fraction).
inline float falling_sigmoid(float x) {
  const float power = clamp(x, -30.f, 30.f) * 1.44269504f;
  const int exponent = int(power + 127.5f);
  const float f = (power - float(exponent - 127)) * 0.69314718f;
  const int bits = exponent << 23;
  float scale;
  std::memcpy(&scale, &bits, sizeof scale);
  const float series = 1 + f * (1 + f * (0.5f + f * (1.f / 6 + f * (1.f / 24 + f / 120))));
  return 1 / (1 + scale * series);
}

// Filters a plane along both axes with symmetric taps, mirroring at the edges as OpenCV does.
inline void smooth(float* plane, int rows, int columns, const std::vector<float>& taps) {
  const int count = taps.size(), radius = count / 2, stride = columns + 2 * radius;
  const auto mirrored = [](int at, int side) {
    return clamp(at < 0 ? -at : at >= side ? 2 * side - 2 - at : at, 0, side - 1);
  };
  const int length = rows * stride;
  std::vector<float> padded((rows + 2 * radius) * stride), down(length + count);
  for (int y = -radius; y < rows + radius; ++y) {
    const float* source = plane + mirrored(y, rows) * columns;
    float* row = &padded[(y + radius) * stride + radius];
    std::copy_n(source, columns, row);
    for (int x = 1; x <= radius; ++x) {
      row[-x] = source[mirrored(-x, columns)];
      row[columns - 1 + x] = source[mirrored(columns - 1 + x, columns)];
    }
  }
  for (int k = 0; k < count; ++k) add_scaled(down.data(), &padded[k * stride], taps[k], length);
  std::fill(padded.begin(), padded.end(), 0.f);
  for (int k = 0; k < count; ++k) add_scaled(padded.data(), &down[k], taps[k], length);
  for (int y = 0; y < rows; ++y) std::copy_n(&padded[y * stride], columns, plane + y * columns);
}

inline std::vector<float> box_taps(int count) { return std::vector<float>(count, 1.f / count); }
