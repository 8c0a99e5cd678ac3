// The kernels of appearance/colours.py.
#pragma once

#include "arrays.hpp"

constexpr int kColourBins = 16 * 16 * 16;

// An image as three planes of blue, green and red.
struct Planes {
  int rows, columns;
  std::vector<float> values;

  // Each value is the mean of shrink x shrink pixels, where shrink is 1 or 2.
  Planes(const View<const Byte>& image, int shrink)
      : rows(image.side(0) / shrink), columns(image.side(1) / shrink), values(3 * rows * columns) {
    channels_of(image) == 1 ? fill<1>(image, shrink) : fill<3>(image, shrink);
  }

  int size() const { return rows * columns; }
  const float* operator[](int channel) const { return &values[channel * size()]; }

  std::vector<float> grey() const {
    std::vector<float> grey(size());
    const float *blue = (*this)[0], *green = (*this)[1], *red = (*this)[2];
    for (int i = 0; i < size(); ++i) {
      grey[i] = int(0.114f * blue[i] + 0.587f * green[i] + 0.299f * red[i] + 0.5f);
    }
    return grey;
  }

  std::vector<int> bins() const {
    std::vector<int> bins(size());
    const float *blue = (*this)[0], *green = (*this)[1], *red = (*this)[2];
    for (int i = 0, n = size(); i < n; ++i) {
      bins[i] = (int(blue[i]) >> 4) * 256 + (int(green[i]) >> 4) * 16 + (int(red[i]) >> 4);
    }
    return bins;
  }

  void look_up(const View<const float>& table, float* result) const {
    require(table.size() == kColourBins);
    for (int bin : bins()) *result++ = table[bin];
  }

 private:
  template <int channels>
  void fill(const View<const Byte>& image, int shrink) {
    const int stride = image.side(1) * channels, n = size(), width = columns;
    std::vector<int> pairs(stride);
    for (int y = 0; y < rows; ++y) {
      const Byte* row = &image[y * shrink * stride];
      float* __restrict out = &values[y * width];
      if (shrink == 2) {
        int* __restrict sums = pairs.data();
        for (int i = 0; i < stride; ++i) sums[i] = row[i] + row[stride + i];
        for (int x = 0; x < width; ++x) {
          for (int c = 0; c < 3; ++c) {
            const int at = 2 * x * channels + c % channels;
            out[c * n + x] = (sums[at] + sums[at + channels] + 2) >> 2;
          }
        }
      } else {
#pragma GCC ivdep
        for (int x = 0; x < width; ++x) {
          for (int c = 0; c < 3; ++c) out[c * n + x] = row[x * channels + c % channels];
        }
      }
    }
  }
};

KERNEL Array<float> look_up_colours(View<const Byte> image, View<const float> table) {
  const Planes planes(image, 1);
  Array<float> posterior({planes.rows, planes.columns});
  planes.look_up(table, posterior.data);
  return posterior;
}

KERNEL Array<float> update_histograms(View<float> histograms, View<const Byte> image,
                                      View<const float> weights, float rate, float unseen_posterior,
                                      float unseen_weight) {
  const std::vector<int> bins = Planes(image, 1).bins();
  const int pixels = bins.size();
  require(histograms.size() == 2 * kColourBins && weights.size() == 2 * pixels);
  float *target = histograms.data, *surroundings = target + kColourBins;
  for (int i = 0; i < 2 * kColourBins; ++i) {
    // Arithmetic on the denormal numbers that an unused bin would decay to is slow.
    target[i] = target[i] < 1e-20f ? 0 : target[i] * (1 - rate);
  }
  for (int i = 0; i < pixels; ++i) {
    target[bins[i]] += rate * weights[i];
    surroundings[bins[i]] += rate * weights[pixels + i];
  }
  Array<float> table({kColourBins});
  for (int i = 0; i < kColourBins; ++i) {
    table[i] = (target[i] + unseen_posterior * unseen_weight) /
               (target[i] + surroundings[i] + unseen_weight);
  }
  return table;
}
