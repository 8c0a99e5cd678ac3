// The kernel of appearance/cell_features.py.
#pragma once

#include "colours.hpp"

// The direction of (x, y) in turns from 0 to 1, in a form that vectorises.
inline float direction(float x, float y) {
  const float across = std::abs(x), down = std::abs(y);
  const float t = std::min(across, down) / (std::max(across, down) + 1e-9f), t2 = t * t;
  float turns = t * (0.15903f + t2 * (-0.05112f + t2 * (0.02328f - t2 * 0.00620f)));
  turns = down > across ? 0.25f - turns : turns;
  turns = x < 0 ? 0.5f - turns : turns;
  return y < 0 ? 1 - turns : turns;
}

// Central differences along one row of a plane. They are 0 across its edges.
inline void differences(const float* plane, int rows, int columns, int y, float* __restrict across,
                        float* __restrict down) {
  const float* row = plane + y * columns;
  const int step = y > 0 && y < rows - 1 ? columns : 0;
  for (int x = 1; x < columns - 1; ++x) across[x] = row[x + 1] - row[x - 1];
  across[0] = across[columns - 1] = 0;
  for (int x = 0; x < columns; ++x) down[x] = row[x + step] - row[x - step];
}

// Sums the gradients' lengths by cell, for each of the half-step directions from 0 to a full turn.
inline std::vector<float> count_directions(const Planes& window, int cells, int half_steps) {
  const int side = window.rows, cell = side / cells, area = cells * cells;
  const std::vector<float> grey = window.grey();
  std::vector<float> counts((half_steps + 1) * area), across(side), down(side), lengths(side);
  std::vector<int> bins(side), cell_of(side);
  for (int x = 0; x < side; ++x) cell_of[x] = x / cell;
  for (int y = 0; y < side; ++y) {
    differences(grey.data(), side, side, y, across.data(), down.data());
    for (int x = 0; x < side; ++x) {
      lengths[x] = std::sqrt(across[x] * across[x] + down[x] * down[x]);
      bins[x] = int(direction(across[x], down[x]) * half_steps + 0.5f) * area + cell_of[x];
    }
    // Neighbours mostly share a bin, and each addition would wait for the last.
    float* row = &counts[y / cell * cells];
    for (int first = 0; first < cell; ++first) {
      for (int x = first; x < side; x += cell) row[bins[x]] += lengths[x];
    }
  }
  return counts;
}

inline void gradient_channels(const Planes& window, int cells, int orientations, float smoothing,
                              float floor, float cap, float* channels) {
  const int area = cells * cells, half_steps = 4 * orientations;
  std::vector<float> counts = count_directions(window, cells, half_steps);
  const auto count = [&](int half_step) { return &counts[half_step * area]; };
  add_scaled(count(0), count(half_steps), 1, area);
  for (int bin = 0; bin < 2 * orientations; ++bin) {
    float* channel = channels + bin * area;
    std::copy_n(count(2 * bin), area, channel);
    add_scaled(channel, count(2 * bin + 1), 0.5f, area);
    add_scaled(channel, count((2 * bin + half_steps - 1) % half_steps), 0.5f, area);
    smooth(channel, cells, cells, {smoothing, 1 - 2 * smoothing, smoothing});
  }
  const int block = orientations * area;
  float* unsigned_ = channels + 2 * block;
  for (int i = 0; i < block; ++i) unsigned_[i] = channels[i] + channels[block + i];
  std::vector<float> gain(area);
  for (const float* channel = unsigned_; channel < unsigned_ + block; channel += area) {
    for (int i = 0; i < area; ++i) gain[i] += channel[i] * channel[i];
  }
  smooth(gain.data(), cells, cells, box_taps(3));
  for (float& value : gain) value = 1 / std::sqrt(value + floor * floor);
  for (float* channel = channels; channel < channels + 3 * block; channel += area) {
    for (int i = 0; i < area; ++i) channel[i] = std::min(channel[i] * gain[i], cap);
  }
}

inline void colour_channels(const Planes& window, int cells, const View<const float>& nodes,
                            float gain, float* channels) {
  const int side = window.rows, cell = side / cells, area = cells * cells;
  std::vector<float> means(3 * area), sums(side);
  for (int row = 0; row < 3 * cells; ++row) {  // The three planes are one tall one.
    std::fill(sums.begin(), sums.end(), 0.f);
    for (int y = row * cell; y < (row + 1) * cell; ++y) {
      add_scaled(sums.data(), window[0] + y * side, 1.f / (cell * cell), side);
    }
    for (int k = 0; k < cell; ++k) {
      for (int x = 0; x < cells; ++x) means[row * cells + x] += sums[x * cell + k];
    }
  }
  const float *blue = &means[0], *green = blue + area, *red = green + area;
  for (int node = 0; node < nodes.side(0); ++node) {
    const float* w = &nodes[4 * node];
    float* __restrict channel = channels + node * area;
    for (int i = 0; i < area; ++i) {
      channel[i] = gain * falling_sigmoid(w[0] * blue[i] + w[1] * green[i] + w[2] * red[i] + w[3]);
    }
  }
}

KERNEL Array<float> cell_features(View<const Byte> image, View<const float> taper,
                                  View<const float> nodes, int orientations, float smoothing,
                                  float floor, float cap, float colour_gain) {
  const Planes window(image, 1);
  const int cells = taper.side(0), area = cells * cells, count = 3 * orientations + nodes.side(0);
  require(cells > 1 && taper.size() == area && nodes.size() == 4 * nodes.side(0));
  require(orientations > 0 && window.rows == window.columns && window.rows % cells == 0);
  Array<float> hidden({count, cells, cells});
  gradient_channels(window, cells, orientations, smoothing, floor, cap, hidden.data);
  colour_channels(window, cells, nodes, colour_gain, &hidden[3 * orientations * area]);
  for (float* channel = hidden.data; channel < &hidden[count * area]; channel += area) {
    float mean = 0;
    for (int i = 0; i < area; ++i) mean += channel[i];
    mean /= area;
    for (int i = 0; i < area; ++i) channel[i] = (channel[i] - mean) * taper[i];
  }
  return hidden;
}
