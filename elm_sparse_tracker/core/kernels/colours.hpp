// The kernels of appearance/colours.py, and of appearance/stripes.py.
#pragma once

#include "arrays.hpp"

constexpr int kColourBins = 16 * 16 * 16;

// An image as three planes of blue, green and red.
struct Planes {
  int rows, columns;
  Array<float> values;

  // Each value is the mean of shrink x shrink pixels, where shrink is 1 or 2.
  Planes(const View<const Byte>& image, int shrink)
      : rows(image.side(0) / shrink), columns(image.side(1) / shrink), values({3, rows, columns}) {
    channels_of(image) == 1 ? fill<1>(image, shrink) : fill<3>(image, shrink);
  }

  int size() const { return rows * columns; }
  const float* operator[](int channel) const { return &values[channel * size()]; }

  Array<float> grey() const {
    Array<float> grey({size()});
    const float *blue = (*this)[0], *green = (*this)[1], *red = (*this)[2];
    for (int i = 0, n = size(); i < n; ++i) {
      grey[i] = int(0.114f * blue[i] + 0.587f * green[i] + 0.299f * red[i] + 0.5f);
    }
    return grey;
  }

  Array<int> bins() const {
    Array<int> bins({size()});
    const float *blue = (*this)[0], *green = (*this)[1], *red = (*this)[2];
    for (int i = 0, n = size(); i < n; ++i) {
      bins[i] = (int(blue[i]) >> 4) * 256 + (int(green[i]) >> 4) * 16 + (int(red[i]) >> 4);
    }
    return bins;
  }

  void look_up(const View<const float>& table, float* result) const {
    require(table.size() == kColourBins);
    const Array<int> entries = bins();
    for (int i = 0, n = size(); i < n; ++i) result[i] = table[entries[i]];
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

Array<float> look_up_colours(View<const Byte> image, View<const float> table) {
  const Planes planes(image, 1);
  Array<float> posterior({planes.rows, planes.columns});
  planes.look_up(table, posterior.data);
  return posterior;
}

Array<float> box_colours(View<const Byte> image, View<const float> table, int cells, int width,
                         int height) {
  const int side = 2 * cells;
  require(cells > 0 && width > 0 && height > 0 && width % 2 == 1 && height % 2 == 1);
  const int shrink = image.side(0) / side;
  require(image.side(0) == image.side(1) && image.side(0) == shrink * side && shrink <= 2);
  const Array<float> posterior({side, side});
  Planes(image, shrink).look_up(table, posterior.data);
  smooth(posterior.data, side, side, box_taps(width), box_taps(height));
  Array<float> means({cells, cells});
  for (int y = 0; y < cells; ++y) {
    for (int x = 0; x < cells; ++x) means[y * cells + x] = posterior[2 * (y * side + x)];
  }
  return means;
}

Array<float> update_histograms(View<float> histograms, View<const Byte> image,
                               View<const float> weights, float rate, float floor) {
  const Array<int> bins = Planes(image, 1).bins();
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
    table[i] = target[i] / (target[i] + surroundings[i] + floor);
  }
  return table;
}

Array<float> stripe_histograms(View<const Byte> patch, View<const std::uint16_t> bins,
                               View<const float> weights, int stripes, int count) {
  const int pixels = patch.size() / 3;
  require(channels_of(patch) == 3 && bins.size() == 64 * 64 * 64 && weights.size() == 2 * pixels);
  require(stripes > 0 && count > 0 && pixels % stripes == 0);
  Array<float> signature({stripes * count}, 0);
  for (int stripe = 0, i = 0; stripe < stripes; ++stripe) {
    const Array<float> beside({count}, 0);
    float* inside = &signature[stripe * count];
    for (const int end = i + pixels / stripes; i < end; ++i) {
      const Byte* pixel = &patch[3 * i];
      const int bin = bins[(pixel[0] >> 2) * 4096 + (pixel[1] >> 2) * 64 + (pixel[2] >> 2)];
      require(bin < count);
      inside[bin] += weights[i], beside[bin] += weights[pixels + i];
    }
    float total = 0;
    for (int bin = 0; bin < count; ++bin) {
      const float share = inside[bin] / (inside[bin] + beside[bin] + 1e-9f);
      total += inside[bin] *= share * share;
    }
    for (int bin = 0; bin < count; ++bin) inside[bin] /= stripes * total;
  }
  return signature;
}

Array<float> side_profiles(View<const Byte> image, View<const float> table) {
  constexpr int side = 32, area = side * side, length = 34;
  const Planes planes(image, 1);
  require(planes.rows == side && planes.columns == side);
  const Array<float> grey = planes.grey();
  float maps[2][area], means[2][2] = {};
  planes.look_up(table, maps[0]);
  for (int y = 0; y < side; ++y) {
    float high[side + 2], low[side + 2];
    const float *row = &grey[y * side], *above = row - side * (y > 0);
    const float* below = row + side * (y < side - 1);
    for (int x = 0; x < side; ++x) {
      high[x + 1] = std::max({above[x], row[x], below[x]});
      low[x + 1] = std::min({above[x], row[x], below[x]});
    }
    high[0] = high[1], low[0] = low[1], high[side + 1] = high[side], low[side + 1] = low[side];
    for (int x = 0; x < side; ++x) {
      maps[1][y * side + x] = std::max({high[x], high[x + 1], high[x + 2]}) -
                              std::min({low[x], low[x + 1], low[x + 2]});
      const int inset = std::min({x, y, side - 1 - x, side - 1 - y});
      for (int k = 0; k < 2; ++k) {
        means[k][0] += maps[k][y * side + x] * (inset >= 10 ? 1.f / 144 : 0);
        means[k][1] += maps[k][y * side + x] * (inset < 4 ? 1.f / 448 : 0);
      }
    }
  }
  const float contrast = means[0][0] - means[0][1], edges = means[1][0] + means[1][1] + 10;
  const float offsets[2] = {means[0][1], 0}, gains[2] = {1 / std::max(contrast, 0.25f), 1 / edges};
  Array<float> profiles({4, length}, 0);
  for (int at = 0; at < 4; ++at) {
    const int outward = at < 2 ? 1 : side, along = at < 2 ? side : 1;
    float* row = &profiles[at * length];
    for (int k = 0; k < 2; ++k) {
      for (int step = 0; step < 8; ++step) {
        const float* first = maps[k] + (at % 2 ? 14 - 2 * step : 16 + 2 * step) * outward;
        float bands[4] = {};
        for (int i = 0; i < 16; ++i) {
          bands[i / 4] += (first[(8 + i) * along] + first[(8 + i) * along + outward]) / 8;
        }
        const float mean = (bands[0] + bands[1] + bands[2] + bands[3]) / 4;
        row[8 * k + step] = (mean - offsets[k]) * gains[k];
        row[16 + 8 * k + step] = (*std::max_element(bands, bands + 4) - offsets[k]) * gains[k];
      }
    }
    row[32] = contrast, row[33] = means[1][0] / edges;
  }
  return profiles;
}
