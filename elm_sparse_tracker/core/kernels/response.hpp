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
    const double curvature = std::min(before - 2 * line[at * stride] + after, -1e-6);
    return at + clamp((before - after) / (2 * curvature), -0.5, 0.5);
  };
  const int row = index / cells, column = index % cells;
  return {along(outputs + row * cells, 1, column), along(outputs + column, cells, row)};
}

Array<double> find_summits(View<const float> outputs, View<const float> colours,
                           View<const float> maps, float old_share, float colour_weight,
                           float bonus, Point apart, int count) {
  const int cells = colours.side(0), area = cells * cells;
  require(area > 0 && colours.size() == area && outputs.size() >= 2 * area);
  require(maps.size() == 3 * area && count > 0 && apart.x >= 0 && apart.y >= 0);
  const float *prior = maps.data, *spot = prior + area, *gains = spot + area;
  const Array<float> confidences({area}), merits({area});
#pragma GCC ivdep
  for (int i = 0; i < area; ++i) {
    confidences[i] = outputs[i] + old_share * (outputs[area + i] - outputs[i]);
    merits[i] = (confidences[i] + colour_weight * colours[i]) * prior[i] + bonus * spot[i];
  }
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
  return summits;
}

std::tuple<double, double, double, Point> best_outputs(View<const float> outputs,
                                                       View<const float> inside, Point cell,
                                                       Point target) {
  const int cells = inside.side(0), area = cells * cells;
  require(area > 0 && inside.size() == area && outputs.size() == 3 * area);
  const float *old = &outputs[area], *first = old + area;
  const Array<float> squares = squared_distances(cells, cell, target), near({area});
  float nearest = squares[0], on = -1e9f, beside = 0;
  for (int i = 0; i < area; ++i) nearest = std::min(nearest, squares[i]);
  nearest = std::max(nearest, 0.25f * 0.25f);
#pragma GCC ivdep
  for (int i = 0; i < area; ++i) {
    const float square = squares[i], output = old[i], within = output * inside[i];
    on = std::max(on, square <= nearest ? output : -1e9f);
    beside = std::max(beside, square > 0.6f * 0.6f ? within : 0.f);
    near[i] = first[i] - std::max(square, 0.5f * 0.5f);
  }
  const int best = index_of_largest(near.data, area);
  return {on, beside, first[best], summit(first, cells, best)};
}
