// The kernel of matching.py.
#pragma once

#include <numeric>

#include "arrays.hpp"

// The sums (rows + 1, columns + 1) of a power of the pixels above and left of each corner.
inline Array<double> summed_areas(const View<const Byte>& image, int power) {
  const int rows = image.side(0), columns = image.side(1), stride = columns + 1;
  Array<double> sums({rows + 1, stride}, 0);
  for (int y = 0; y < rows; ++y) {
    long line = 0;
    for (int x = 0; x < columns; ++x) {
      const int pixel = image[y * columns + x];
      line += power == 1 ? pixel : pixel * pixel;
      sums[(y + 1) * stride + x + 1] = sums[y * stride + x + 1] + line;
    }
  }
  return sums;
}

std::tuple<double, Point> best_match(View<const Byte> image, View<const Byte> part) {
  constexpr int batch = 4;
  require(channels_of(image) == 1 && channels_of(part) == 1);
  const int columns = image.side(1), width = part.side(1), height = part.side(0);
  const int across = columns - width + 1, down = image.side(0) - height + 1, area = width * height;
  require(across > 0 && down > 0);
  const Array<float> pixels({int(image.size()) + batch * columns + kLanes}, 0), taps({area});
  std::copy_n(image.data, image.size(), pixels.data);
  const float mean = std::accumulate(part.data, part.data + area, 0L) / double(area);
  for (int i = 0; i < area; ++i) taps[i] = part[i] - mean;
  const double energy = dot(taps.data, taps.data, area);
  if (energy == 0) return {1, {0, 0}};

  const int stride = whole_lanes(across);
  const Array<float> products({down + batch, stride});
  for (int y = 0; y < down; y += batch) {
    for (int x = 0; x < across; x += kLanes) {
      Lanes sums[batch] = {};
      for (int v = 0; v < height; ++v) {
        const float* row = &pixels[(y + v) * columns + x];
        for (int u = 0; u < width; ++u) {
          const float tap = taps[v * width + u];
          for (int k = 0; k < batch; ++k) sums[k] += tap * lanes(row + k * columns + u);
        }
      }
      for (int k = 0; k < batch; ++k) lanes(&products[(y + k) * stride + x]) = sums[k];
    }
  }

  const Array<double> sums = summed_areas(image, 1), squares = summed_areas(image, 2);
  std::tuple<double, Point> best = {-2, {0, 0}};
  for (int y = 0; y < down; ++y) {
    for (int x = 0; x < across; ++x) {
      const auto within = [&](const Array<double>& table) {
        const double *top = &table[y * (columns + 1) + x], *bottom = top + height * (columns + 1);
        return bottom[width] - bottom[0] - top[width] + top[0];
      };
      const double spread = within(squares) - within(sums) * within(sums) / area;
      const double match = spread > 0.1 ? products[y * stride + x] / std::sqrt(spread * energy) : 0;
      if (match > std::get<0>(best)) best = {match, {double(x), double(y)}};
    }
  }
  return best;
}
