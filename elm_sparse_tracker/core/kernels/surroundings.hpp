// The kernels of filters/surroundings.py.
#pragma once

#include "dense_elm.hpp"

// exp(-d^2 / 2) for each cell (cells,) of an axis, at d deviations from `middle`.
inline Array<float> bell(int cells, double middle, double deviation) {
  Array<float> heights({cells});
  for (int i = 0; i < cells; ++i) {
    const float distance = (i - middle) / deviation;
    heights[i] = std::abs(distance) < 6 ? std::exp(-distance * distance / 2) : 0;
  }
  return heights;
}

Array<float> core_lengths(View<const float> hidden, View<const float> core, Point cell,
                          float floor) {
  const Fourier& fourier = fourier_of_planes(hidden.shape);
  const int side = fourier.side, area = side * side, channels = hidden.side(2);
  require(core.size() == fourier.half * side);
  const Array<float> squares({side, side, kLanes}, 0);
  for (int i = 0; i < area; ++i) {
    for (int c = 0; c < channels; c += kLanes) {
      const Lanes& values = lanes(&hidden[i * channels + c]);
      lanes(&squares[i * kLanes]) += values * values;
    }
  }
  const Array<Complex> spectrum = rfft2(squares), factors = phases(fourier, cell);
  for (int i = 0, count = core.size(); i < count; ++i) {
    Complex* at = &spectrum[i * kLanes];
    combine(0, at, core[i] * factors[i], at, kLanes, at);
  }
  const Array<float> energies = irfft2(spectrum);
  const auto energy = [&](int i) { return std::max(sum_of(lanes(&energies[i * kLanes])), 0.f); };
  Array<float> lengths({side, side});
  for (int i = 0; i < area; ++i) lengths[i] = std::sqrt(energy(i) + floor * energy(0) + 1e-9f);
  return lengths;
}

Point cosines_around(View<const float> hidden, Point cell, Point deviation,
                     View<const Complex> window, View<const float> lengths,
                     View<const float> regions) {
  const Fourier& fourier = fourier_of_planes(hidden.shape);
  const int side = fourier.side, area = side * side, channels = hidden.side(2);
  require(window.shape == Shape{fourier.half, side, channels});
  require(lengths.size() == area && regions.size() == 2 * area);
  const Array<float> across = bell(side, cell.x, deviation.x), core(hidden.shape);
  const Array<float> down = bell(side, cell.y, deviation.y);
  for (int y = 0, at = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      for (const int end = at + channels; at < end; at += kLanes) {
        lanes(&core[at]) = down[y] * across[x] * lanes(&hidden[at]);
      }
    }
  }
  const float length = std::sqrt(dot(core.data, hidden.data, core.size())) + 1e-9f;
  const Array<Complex> spectrum = rfft2(core), factors = phases(fourier, cell);
  const Array<Complex> products({fourier.half, side, kLanes}, 0);
  for (int i = 0, at = 0, count = factors.size(); i < count; ++i, at += channels) {
    products[i * kLanes] = inner(&window[at], &spectrum[at], channels) * std::conj(factors[i]);
  }
  const Array<float> sums = irfft2(products);
  float best[2] = {-1, -1};
  for (int i = 0; i < area; ++i) {
    const float cosine = sums[i * kLanes] / (lengths[i] * length);
    for (int k = 0; k < 2; ++k) best[k] = std::max(best[k], regions[k * area + i] ? cosine : -1);
  }
  return {best[0], best[1]};
}
