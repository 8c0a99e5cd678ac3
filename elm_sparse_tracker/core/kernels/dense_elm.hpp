// The kernels of filters/dense_elm.py.
#pragma once

#include "geometry.hpp"

KERNEL Array<Complex> correlate(View<const Complex> spectrum, View<const Complex> weights) {
  require(weights.shape == spectrum.shape && spectrum.shape.size() == 3);
  const int area = spectrum.side(1) * spectrum.side(2);
  Array<Complex> sum({spectrum.side(1), spectrum.side(2)});
  for (long at = 0; at < spectrum.size(); at += area) {
    for (int i = 0; i < area; ++i) sum[i] += spectrum[at + i] * std::conj(weights[at + i]);
  }
  return sum;
}

KERNEL void blend_centered(View<Complex> mean, View<const Complex> spectrum,
                           View<const double> cell, float rate) {
  require(mean.shape == spectrum.shape && spectrum.shape.size() == 3 && cell.size() == 2);
  const double x = cell[0], y = cell[1];
  const int cells = spectrum.side(1), half = spectrum.side(2), area = cells * half;
  const auto turn = [&](double phase) { return Complex(std::polar(1., 2 * M_PI * phase / cells)); };
  std::vector<Complex> across(half), shift(area);
  for (int u = 0; u < half; ++u) across[u] = turn(x * u);
  for (int v = 0; v < cells; ++v) {
    const Complex down = rate * turn(y * (2 * v < cells ? v : v - cells));
    for (int u = 0; u < half; ++u) shift[v * half + u] = down * across[u];
  }
  for (long at = 0; at < spectrum.size(); at += area) {
    Complex* __restrict channel = &mean[at];
    for (int i = 0; i < area; ++i) {
      channel[i] = (1 - rate) * channel[i] + spectrum[at + i] * shift[i];
    }
  }
}

KERNEL Array<Complex> ridge_step(View<const Complex> sample, View<const Complex> weights,
                                 View<const Complex> dual, View<const float> labels,
                                 float penalty) {
  require(sample.shape == weights.shape && sample.shape == dual.shape);
  const int area = labels.size();
  require(area > 0 && sample.size() == long(area) * sample.side(0));
  std::vector<Complex> errors(labels.data, labels.data + area);
  std::vector<float> energy(2 * area);
  for (long at = 0; at < sample.size(); at += area) {
    for (int i = 0; i < area; ++i) {
      errors[i] -= std::conj(sample[at + i]) * (weights[at + i] - dual[at + i]);
    }
    const float* parts = reinterpret_cast<const float*>(&sample[at]);
    for (int i = 0; i < 2 * area; ++i) energy[i] += parts[i] * parts[i];
  }
  for (int i = 0; i < area; ++i) errors[i] /= energy[2 * i] + energy[2 * i + 1] + penalty;
  Array<Complex> result(sample.shape);
  for (long at = 0; at < sample.size(); at += area) {
    for (int i = 0; i < area; ++i) result[at + i] = weights[at + i] + sample[at + i] * errors[i];
  }
  return result;
}

// The four weights of cubic convolution with a = -0.75, as in OpenCV.
inline void cubic_weights(float t, float* weights) {
  const auto near = [](float d) { return (1.25f * d - 2.25f) * d * d + 1; };
  const auto far = [](float d) { return ((-0.75f * d + 3.75f) * d - 6) * d + 3; };
  weights[0] = far(1 + t), weights[1] = near(t), weights[2] = near(1 - t), weights[3] = far(2 - t);
}

KERNEL Array<float> confidences_under(View<const float> weights, View<const double> offsets,
                                      View<const float> hidden, View<const double> window,
                                      View<const double> poses, double width, double height) {
  const int channels = hidden.side(0), cells = hidden.side(1), count = weights.side(0);
  require(hidden.size() == channels * cells * cells && weights.size() == count * channels);
  require(cells >= 4 && offsets.size() == 3 * count && count_poses(window) == 1);
  const double middle = (cells - 1) / 2.;
  const Affine to_cells =
      Affine{width, 0, middle, 0, height, middle} * Affine::of_pose(window.data).inverse();
  const int boxes = count_poses(poses);
  std::vector<Affine> maps(boxes);
  for (int box = 0; box < boxes; ++box) maps[box] = to_cells * Affine::of_pose(&poses[6 * box]);

  std::vector<float> by_cell(hidden.size());
  for (int i = 0; i < cells * cells; ++i) {
    for (int c = 0; c < channels; ++c) by_cell[i * channels + c] = hidden[c * cells * cells + i];
  }
  // The boxes put a weight on nearly the same cells, so each product is kept for the next box.
  std::vector<float> products(cells * cells);
  std::vector<int> product_of(cells * cells, -1);
  Array<float> confidences({boxes});
  std::fill_n(confidences.data, boxes, 0.f);
  for (int k = 0; k < count; ++k) {
    const double u = offsets[k], v = offsets[count + k];
    for (int box = 0; box < boxes; ++box) {
      const Affine& map = maps[box];
      const float x = clamp<float>(map.xx * u + map.xy * v + map.x0, 1, cells - 2);
      const float y = clamp<float>(map.yx * u + map.yy * v + map.y0, 1, cells - 2);
      const int left = clamp(int(x), 1, cells - 3), top = clamp(int(y), 1, cells - 3);
      float across[4], down[4], sum = 0;
      cubic_weights(x - left, across);
      cubic_weights(y - top, down);
      for (int j = 0; j < 4; ++j) {
        const int first = (top - 1 + j) * cells + left - 1;
        for (int at = first; at < first + 4; ++at) {
          if (product_of[at] == k) continue;
          product_of[at] = k;
          products[at] = dot(&weights[k * channels], &by_cell[at * channels], channels);
        }
        sum += down[j] * dot(across, &products[first], 4);
      }
      confidences[box] += sum;
    }
  }
  return confidences;
}
