// The kernels of filters/response.py.
#pragma once

#include "arrays.hpp"

// Each cell's squared distance (cells, cells) from `cell`, in box sizes.
inline Array<float> squared_distances(int cells, Point cell, Point target) {
  Array<float> squares({cells, cells});
  const float left = cell.x, across = 1 / target.x;
  for (int y = 0; y < cells; ++y) {
    const float down = (y - cell.y) / target.y;
    float* __restrict row = &squares[y * cells];
    for (int x = 0; x < cells; ++x) {
      row[x] = (x - left) * across * (x - left) * across + down * down;
    }
  }
  return squares;
}

inline int index_of_largest(const float* values, int count) {
  float largest = values[0];
  for (int i = 0; i < count; ++i) largest = std::max(largest, values[i]);
  return std::min<int>(std::find(values, values + count, largest) - values, count - 1);
}

inline Point summit(const float* outputs, int cells, int index) {
  const auto along = [&](const float* line, int stride, int at) {
    const double before = line[(at + cells - 1) % cells * stride];
    const double after = line[(at + 1) % cells * stride];
    const double curvature = std::min(before - 2 * line[at * stride] + after, -1e-9);
    return at + clamp((before - after) / (2 * curvature), -0.5, 0.5);
  };
  const int row = index / cells, column = index % cells;
  return {along(outputs + row * cells, 1, column), along(outputs + column, cells, row)};
}

std::tuple<Array<float>, Array<double>> find_peaks(View<const float> outputs,
                                                   View<const float> colours,
                                                   View<const float> maps, float first_share,
                                                   float colour_weight, Point apart, int count) {
  const int cells = colours.side(0), area = cells * cells;
  require(area > 0 && colours.size() == area && outputs.size() >= 2 * area);
  require(maps.size() == 2 * area && count > 0 && apart.x >= 0 && apart.y >= 0);
  const float *prior = maps.data, *gains = prior + area;
  const Array<float> confidences({area}), merits({area});
#pragma GCC ivdep
  for (int i = 0; i < area; ++i) {
    confidences[i] = outputs[i] + first_share * (outputs[area + i] - outputs[i]);
    merits[i] = (confidences[i] + colour_weight * colours[i]) * prior[i];
  }
  Array<float> whole({cells, cells});
  std::copy_n(merits.data, area, whole.data);
  Array<double> summits({count, 4});
  for (double* row = summits.data; row < summits.data + 4 * count; row += 4) {
    const int i = index_of_largest(merits.data, area), x = i % cells, y = i / cells;
    const Point cell = summit(confidences.data, cells, i);
    row[0] = confidences[i] * gains[i] + colour_weight * colours[i];
    row[1] = merits[i], row[2] = cell.x, row[3] = cell.y;
    const int left = std::max<int>(x - apart.x, 0), right = std::min<int>(x + apart.x + 1, cells);
    for (int at = std::max<int>(y - apart.y, 0); at <= y + apart.y && at < cells; ++at) {
      std::fill(&merits[at * cells + left], &merits[at * cells + right], -1.f);
    }
  }
  return {std::move(whole), std::move(summits)};
}

double best_near(View<const float> outputs, Point cell, Point target) {
  const int cells = outputs.side(0), area = cells * cells;
  require(area > 0 && outputs.size() == area);
  const Array<float> near = squared_distances(cells, cell, target);
  for (int i = 0; i < area; ++i) near[i] = outputs[i] - std::max(near[i], 0.25f);
  return outputs[index_of_largest(near.data, area)];
}
