// The arrays that kernels take and return, and the arithmetic that they share.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <tuple>
#include <vector>

using Byte = std::uint8_t;
using Complex = std::complex<float>;
using Shape = std::vector<int>;

constexpr int kCacheLine = 64, kLanes = 8;

// Eight floats that are computed on at once. The channels of a cell come in such groups.
typedef float Lanes __attribute__((vector_size(4 * kLanes), aligned(4), may_alias));

inline Lanes& lanes(void* values) { return *static_cast<Lanes*>(values); }
inline const Lanes& lanes(const void* values) { return *static_cast<const Lanes*>(values); }

inline int whole_lanes(int count) { return (count + kLanes - 1) / kLanes * kLanes; }

inline float sum_of(const Lanes& v) {
  return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}

struct Point {
  double x, y;
};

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

// A new array whose values are not yet set. numpy takes its memory over.
template <class T>
struct Array : View<T> {
  std::unique_ptr<void, decltype(&std::free)> memory;

  explicit Array(Shape sides)
      : View<T>{nullptr, std::move(sides)},
        memory(std::malloc(this->size() * sizeof(T) + kCacheLine), &std::free) {
    if (!memory) throw std::bad_alloc();
    const auto address = reinterpret_cast<std::uintptr_t>(memory.get());
    this->data = reinterpret_cast<T*>(address + kCacheLine - address % kCacheLine);
  }

  Array(Shape sides, T value) : Array(std::move(sides)) {
    std::fill_n(this->data, this->size(), value);
  }

  operator View<const T>() const { return {this->data, this->shape}; }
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

// Reflects an index at the edges, as OpenCV's filters do.
inline int mirrored(int at, int side) {
  return clamp(at < 0 ? -at : at >= side ? 2 * side - 2 - at : at, 0, side - 1);
}

// result[i] = the sum over k of taps[k] values[i + k step], for `count` rounded up to 32.
inline void convolve(const float* values, int step, const std::vector<float>& taps, int count,
                     float* result) {
  for (int i = 0; i < count; i += 4 * kLanes) {
    Lanes sums[4] = {};
    const float* next = values + i;
    for (const float tap : taps) {
      for (int j = 0; j < 4; ++j) sums[j] += tap * lanes(next + j * kLanes);
      next += step;
    }
    for (int j = 0; j < 4; ++j) lanes(result + i + j * kLanes) = sums[j];
  }
}

// Filters a plane in place, with an odd number of taps along each axis.
inline void smooth(float* plane, int rows, int columns, const std::vector<float>& across,
                   const std::vector<float>& down) {
  const int beside = across.size() / 2, above = down.size() / 2, stride = columns + 2 * beside;
  const int length = (rows + 2 * above) * stride + 2 * beside + 4 * kLanes;
  const Array<float> padded({length}, 0), blurred({length}, 0);
  for (int y = -above; y < rows + above; ++y) {
    const float* source = plane + mirrored(y, rows) * columns;
    float* row = &padded[(y + above) * stride + beside];
    std::copy_n(source, columns, row);
    for (int x = 1; x <= beside; ++x) {
      row[-x] = source[mirrored(-x, columns)];
      row[columns - 1 + x] = source[mirrored(columns - 1 + x, columns)];
    }
  }
  convolve(padded.data, stride, down, rows * stride, blurred.data);
  convolve(blurred.data, 1, across, rows * stride, padded.data);
  for (int y = 0; y < rows; ++y) std::copy_n(&padded[y * stride], columns, plane + y * columns);
}

inline void smooth(float* plane, int rows, int columns, const std::vector<float>& taps) {
  smooth(plane, rows, columns, taps, taps);
}

inline std::vector<float> box_taps(int count) { return std::vector<float>(count, 1.f / count); }
