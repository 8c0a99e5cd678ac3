// The kernels of appearance/patches.py and appearance/channels.py.
#pragma once

#include "features.hpp"
#include "geometry.hpp"

// The map from a pose's unit square to the first pose's.
inline Affine relative(const View<const double>& poses, int index) {
  return Affine::of_pose(poses.data).inverse() * Affine::of_pose(&poses[6 * index]);
}

// The map from the first pose's unit square to the pixels of a region with these bounds.
inline Affine into_region(const View<const double>& bounds, int columns, int rows) {
  require(bounds.size() == 4);
  const double across = columns / (bounds[2] - bounds[0]), down = rows / (bounds[3] - bounds[1]);
  return {across, 0, -bounds[0] * across - 0.5, 0, down, -bounds[1] * down - 0.5};
}

inline void scale_to_unit_length(float* patch, int length) {
  constexpr float shortest = 1e-3f;
  const float norm = std::sqrt(dot(patch, patch, length));
  const float factor = norm > shortest ? 1 / (norm + shortest) : 0;
  for (int i = 0; i < length; ++i) patch[i] *= factor;
}

Array<double> patch_bounds(View<const double> poses, double reach) {
  Array<double> bounds({4});
  std::fill_n(bounds.data, 4, 0.);
  for (int index = 0; index < count_poses(poses); ++index) {
    const Affine map = relative(poses, index);
    const double across = (std::abs(map.xx) + std::abs(map.xy)) * reach;
    const double down = (std::abs(map.yx) + std::abs(map.yy)) * reach;
    bounds[0] = std::min(bounds[0], map.x0 - across);
    bounds[1] = std::min(bounds[1], map.y0 - down);
    bounds[2] = std::max(bounds[2], map.x0 + across);
    bounds[3] = std::max(bounds[3], map.y0 + down);
  }
  return bounds;
}

// Centres each run of `run` pixels, and evens out its contrast.
template <int known_run>
void normalize_blocks(float* patch, int length, int any_run, float floor) {
  const int run = known_run ? known_run : any_run;
  for (float* block = patch; block < patch + length; block += run) {
    float mean = 0, energy = 0;
    for (int i = 0; i < run; ++i) mean += block[i];
    mean /= run;
    for (int i = 0; i < run; ++i) energy += (block[i] - mean) * (block[i] - mean);
    const float gain = 1 / (std::sqrt(energy / run) + floor);
    for (int i = 0; i < run; ++i) block[i] = (block[i] - mean) * gain;
  }
}

Array<float> grey_patches(View<const float> region, View<const double> bounds,
                          View<const double> poses, View<const float> grid,
                          View<const float> weights, int blocks, float floor) {
  const int rows = region.side(0), columns = region.side(1), length = weights.size();
  require(rows * columns > 0 && grid.size() == 3 * length && (!blocks || length % blocks == 0));
  const Affine to_region = into_region(bounds, columns, rows);
  const int count = count_poses(poses);
  Array<float> patches({count, length});
  std::vector<int> nearest(length);
  for (int index = 0; index < count; ++index) {
    const Affine m = to_region * relative(poses, index);
    const float xx = m.xx, xy = m.xy, x0 = m.x0 + 0.5, yx = m.yx, yy = m.yy, y0 = m.y0 + 0.5;
    const float *u = grid.data, *v = u + length;
    for (int i = 0; i < length; ++i) {
      nearest[i] = clamp(int(yx * u[i] + yy * v[i] + y0), 0, rows - 1) * columns +
                   clamp(int(xx * u[i] + xy * v[i] + x0), 0, columns - 1);
    }
    float* __restrict patch = &patches[long(index) * length];
    for (int i = 0; i < length; ++i) patch[i] = region[nearest[i]];
    if (blocks) {
      const int run = length / blocks;  // The usual run is unrolled.
      run == 16 ? normalize_blocks<16>(patch, length, run, floor)
                : normalize_blocks<0>(patch, length, run, floor);
      for (int i = 0; i < length; ++i) patch[i] *= weights[i];
    }
    scale_to_unit_length(patch, length);
  }
  return patches;
}

Array<float> patch_channels(View<const Byte> image, View<const float> table,
                            View<const float> blur, int block, float floor, float silhouette) {
  const Planes region(image, 2);
  const int rows = region.rows, columns = region.columns, area = region.size();
  require(area > 0 && block > 0 && block % 2 == 1 && blur.size() % 2 == 1);
  const Array<float> grey = region.grey();
  const std::vector<float> box = box_taps(block);
  std::vector<float> planes(4 * area), level(grey.data, grey.data + area), lengths(area);
  float *detail = &planes[0], *across = detail + area, *down = across + area, *colour = down + area;

  smooth(level.data(), rows, columns, box);
  for (int i = 0; i < area; ++i) detail[i] = grey[i] - level[i];
  for (int i = 0; i < area; ++i) level[i] = detail[i] * detail[i];
  smooth(level.data(), rows, columns, box);
  for (int i = 0; i < area; ++i) detail[i] /= std::sqrt(level[i]) + floor;

  for (int y = 0; y < rows; ++y) {
    differences(grey.data, rows, columns, y, across + y * columns, down + y * columns);
  }
  for (int i = 0; i < area; ++i) lengths[i] = std::sqrt(across[i] * across[i] + down[i] * down[i]);
  level = lengths;
  smooth(level.data(), rows, columns, box);
  for (int i = 0; i < area; ++i) {
    const float x = across[i], y = down[i];
    const float gain = 1 / ((level[i] + floor) * (lengths[i] + 1e-9f));
    across[i] = (x * x - y * y) * gain;
    down[i] = 2 * x * y * gain;
  }
  region.look_up(table, colour);
  for (int i = 0; i < area; ++i) colour[i] *= silhouette;

  Array<float> channels({rows, columns, 4});
  const std::vector<float> taps(blur.data, blur.data + blur.size());
  for (int c = 0; c < 4; ++c) smooth(&planes[c * area], rows, columns, taps);
  for (int i = 0; i < area; ++i) {
    for (int c = 0; c < 4; ++c) channels[4 * i + c] = planes[c * area + i];
  }
  return channels;
}

Array<float> channel_patches(View<const float> channels, View<const double> bounds,
                             View<const double> poses, View<const float> grid,
                             View<const float> weights) {
  const int rows = channels.side(0), columns = channels.side(1), length = weights.size();
  const int pixels = length / 4, count = count_poses(poses);
  require(rows > 1 && columns > 1 && channels.size() == 4 * rows * columns);
  require(pixels > 0 && length == 4 * pixels && grid.size() == 3 * pixels);
  const Affine to_region = into_region(bounds, columns, rows);
  Array<float> patches({count, length});
  for (int index = 0; index < count; ++index) {
    const Affine m = to_region * relative(poses, index);
    float* __restrict patch = &patches[long(index) * length];
    float colour = 0;
    for (int i = 0; i < pixels; ++i) {
      const float u = grid[i], v = grid[pixels + i];
      const float x = clamp<float>(m.xx * u + m.xy * v + m.x0, 0, columns - 1);
      const float y = clamp<float>(m.yx * u + m.yy * v + m.y0, 0, rows - 1);
      const int left = clamp(int(x), 0, columns - 2), top = clamp(int(y), 0, rows - 2);
      const float *upper = &channels[4 * (top * columns + left)], *lower = upper + 4 * columns;
      for (int c = 0; c < 4; ++c) {
        const float first = upper[c] + (x - left) * (upper[4 + c] - upper[c]);
        const float second = lower[c] + (x - left) * (lower[4 + c] - lower[c]);
        patch[4 * i + c] = first + (y - top) * (second - first);
      }
      colour += patch[4 * i + 3];
    }
    for (int i = 0; i < pixels; ++i) patch[4 * i + 3] -= colour / pixels;
    for (int i = 0; i < length; ++i) patch[i] *= weights[i];
    scale_to_unit_length(patch, length);
  }
  return patches;
}
