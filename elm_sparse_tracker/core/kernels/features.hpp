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

// Sums the gradients' lengths by cell (cells^2, half_steps + 1), for directions up to a full turn.
inline Array<float> count_directions(const Planes& window, int cells, int half_steps) {
  const int side = window.rows, cell = side / cells, bins_a_cell = half_steps + 1;
  const Array<float> grey = window.grey(), across({side}), down({side}), lengths({side});
  const Array<int> bins({side}), first_bin({side});
  Array<float> counts({cells * cells, bins_a_cell}, 0);
  for (int x = 0; x < side; ++x) first_bin[x] = x / cell * bins_a_cell;
  for (int y = 0; y < side; ++y) {
    differences(grey.data, side, side, y, across.data, down.data);
#pragma GCC ivdep
    for (int x = 0; x < side; ++x) {
      lengths[x] = std::sqrt(across[x] * across[x] + down[x] * down[x]);
      bins[x] = int(direction(across[x], down[x]) * half_steps + 0.5f) + first_bin[x];
    }
    // Neighbours mostly share a bin, and each addition would wait for the last.
    float* row = &counts[y / cell * cells * bins_a_cell];
    for (int first = 0; first < cell; ++first) {
      for (int x = first; x < side; x += cell) row[bins[x]] += lengths[x];
    }
  }
  return counts;
}

// Gives a share of each of `count` runs of `length` values to the runs before and after it.
inline void spread(const float* runs, int count, int length, float share, float* result) {
  for (int at = 0; at < count; ++at, result += length) {
    const float* before = runs + mirrored(at - 1, count) * length;
    const float* after = runs + mirrored(at + 1, count) * length;
    for (int i = 0; i < length; i += kLanes) {
      lanes(result + i) = (1 - 2 * share) * lanes(runs + at * length + i) +
                          share * (lanes(before + i) + lanes(after + i));
    }
  }
}

// Fills the first channels of each cell, and may overwrite the next few.
inline void gradient_channels(const Planes& window, int orientations, float smoothing, float floor,
                              float cap, const View<float>& hidden) {
  const int cells = hidden.side(0), area = cells * cells, half_steps = 4 * orientations;
  const int depth = whole_lanes(3 * orientations), line = cells * depth, channels = hidden.side(2);
  const Array<float> counts = count_directions(window, cells, half_steps);
  const Array<float> pooled({area, depth}, 0), gains({area});
  for (int i = 0; i < area; ++i) {
    const float* count = &counts[i * (half_steps + 1)];
    float* __restrict bins = &pooled[i * depth];
    bins[0] = count[0] + count[half_steps] + 0.5f * (count[1] + count[half_steps - 1]);
    for (int bin = 1; bin < 2 * orientations; ++bin) {
      bins[bin] = count[2 * bin] + 0.5f * (count[2 * bin - 1] + count[2 * bin + 1]);
    }
  }
  for (float* bins = pooled.data; bins < pooled.data + area * depth; bins += depth) {
    for (int bin = 0; bin < orientations; ++bin) {
      bins[2 * orientations + bin] = bins[bin] + bins[orientations + bin];
    }
  }
  const Array<float> across({area, depth}), is_unsigned({depth}, 0);
  std::fill_n(&is_unsigned[2 * orientations], orientations, 1.f);
  for (int y = 0; y < cells; ++y) {
    spread(&pooled[y * line], cells, depth, smoothing, &across[y * line]);
  }
  spread(across.data, cells, line, smoothing, pooled.data);
  for (int i = 0; i < area; ++i) {
    Lanes energy = {};
    for (int c = 0; c < depth; c += kLanes) {
      const Lanes& bins = lanes(&pooled[i * depth + c]);
      energy += bins * bins * lanes(&is_unsigned[c]);
    }
    gains[i] = sum_of(energy);
  }
  smooth(gains.data, cells, cells, box_taps(3));
  for (int i = 0; i < area; ++i) gains[i] = 1 / std::sqrt(gains[i] + floor * floor);
  for (int i = 0; i < area; ++i) {
    for (int c = 0; c < depth; c += kLanes) {
      const Lanes bins = lanes(&pooled[i * depth + c]) * gains[i];
      lanes(&hidden[i * channels + c]) = bins < cap ? bins : cap;
    }
  }
}

// Fills the channels of each cell from `first` on: one for each node, and then zeros.
inline void colour_channels(const Planes& window, const View<const float>& nodes, float gain,
                            int first, const View<float>& hidden) {
  const int cells = hidden.side(0), channels = hidden.side(2), area = cells * cells;
  const int side = window.rows, cell = side / cells;
  const Array<float> means({3, area}, 0), sums({side}), outputs({area});
  for (int row = 0; row < 3 * cells; ++row) {  // The three planes are one tall one.
    std::fill_n(sums.data, side, 0.f);
    for (int y = row * cell; y < (row + 1) * cell; ++y) {
      add_scaled(sums.data, window[0] + y * side, 1.f / (cell * cell), side);
    }
    for (int k = 0; k < cell; ++k) {
      for (int x = 0; x < cells; ++x) means[row * cells + x] += sums[x * cell + k];
    }
  }
  const float *blue = means.data, *green = blue + area, *red = green + area;
  for (int node = 0; first + node < channels; ++node) {
    const float* w = &nodes[4 * std::min(node, nodes.side(0) - 1)];
    const float height = node < nodes.side(0) ? gain : 0;
    float* __restrict output = outputs.data;
    for (int i = 0; i < area; ++i) {
      output[i] = height * falling_sigmoid(w[0] * blue[i] + w[1] * green[i] + w[2] * red[i] + w[3]);
    }
    for (int i = 0; i < area; ++i) hidden[i * channels + first + node] = output[i];
  }
}

Array<float> cell_features(View<const Byte> image, View<const float> taper, View<const float> nodes,
                           int orientations, float smoothing, float floor, float cap,
                           float colour_gain) {
  const Planes window(image, 1);
  const int cells = taper.side(0), area = cells * cells;
  require(cells > 1 && taper.size() == area && nodes.size() == 4 * nodes.side(0) && nodes.size());
  require(orientations > 0 && window.rows == window.columns && window.rows % cells == 0);
  const int channels = whole_lanes(3 * orientations + nodes.side(0));
  Array<float> hidden({cells, cells, channels});
  gradient_channels(window, orientations, smoothing, floor, cap, hidden);
  colour_channels(window, nodes, colour_gain, 3 * orientations, hidden);
  for (float* group = hidden.data; group < hidden.data + channels; group += kLanes) {
    Lanes mean = {};
    for (int i = 0; i < area; ++i) mean += lanes(group + i * channels);
    mean /= float(area);
    for (int i = 0; i < area; ++i) {
      lanes(group + i * channels) = (lanes(group + i * channels) - mean) * taper[i];
    }
  }
  return hidden;
}
