// The kernels of filters/dense_elm.py.
#pragma once

#include "fourier.hpp"
#include "geometry.hpp"

// Lanes hold four complex numbers here. This multiplies them by i.
inline void turn(const Lanes& z, Lanes& turned) {
  turned = Lanes{z[1], z[0], z[3], z[2], z[5], z[4], z[7], z[6]};
  turned *= Lanes{-1, 1, -1, 1, -1, 1, -1, 1};
}

// The sum over the channels of first * conj(second).
inline Complex inner(const Complex* first, const Complex* second, int channels) {
  Lanes real = {}, crossed = {};
  for (int c = 0; c < channels; c += kLanes / 2) {
    const Lanes &a = lanes(first + c), &b = lanes(second + c);
    real += a * b;
    crossed += Lanes{a[1], a[0], a[3], a[2], a[5], a[4], a[7], a[6]} * b;
  }
  return {sum_of(real), sum_of(crossed * Lanes{1, -1, 1, -1, 1, -1, 1, -1})};
}

// result = share * first + factor * second, for each channel.
inline void combine(float share, const Complex* first, Complex factor, const Complex* second,
                    int channels, Complex* result) {
  for (int c = 0; c < channels; c += kLanes / 2) {
    Lanes turned;
    turn(lanes(second + c), turned);
    lanes(result + c) =
        share * lanes(first + c) + factor.real() * lanes(second + c) + factor.imag() * turned;
  }
}

// The factors (half, side) that shift `cell` to (0, 0).
inline Array<Complex> phases(const Fourier& fourier, Point cell) {
  const int side = fourier.side;
  const auto phase = [&](double shift) { return std::polar(1.f, float(2 * M_PI * shift / side)); };
  Array<Complex> factors({fourier.half, side});
  for (int u = 0; u < side; ++u) factors[u] = phase(cell.x * (2 * u < side ? u : u - side));
  for (int v = 1; v < fourier.half; ++v) {
    const Complex down = phase(cell.y * v);
    for (int u = 0; u < side; ++u) factors[v * side + u] = down * factors[u];
  }
  return factors;
}

Array<float> everywhere(View<const Complex> spectrum, std::vector<View<const Complex>> weights) {
  const Fourier& fourier = fourier_of_spectra(spectrum.shape);
  const int side = fourier.side, channels = spectrum.side(2), count = weights.size();
  require(count <= kLanes);
  for (const auto& one : weights) require(one.shape == spectrum.shape);
  const Array<Complex> products({fourier.half, side, kLanes}, 0);
  for (int i = 0, at = 0; i < fourier.half * side; ++i, at += channels) {
    for (int k = 0; k < count; ++k) {
      products[i * kLanes + k] = inner(&spectrum[at], &weights[k][at], channels);
    }
  }
  const Array<float> planes = irfft2(products);
  Array<float> outputs({count, side, side});
  for (int k = 0; k < count; ++k) {
    for (int i = 0; i < side * side; ++i) outputs[k * side * side + i] = planes[i * kLanes + k];
  }
  return outputs;
}

Array<Complex> blended(View<const Complex> mean, View<const Complex> spectrum, Point cell,
                       float rate) {
  require(mean.shape == spectrum.shape);
  const Array<Complex> factors = phases(fourier_of_spectra(mean.shape), cell);
  const int channels = mean.side(2);
  Array<Complex> result(mean.shape);
  for (int i = 0, at = 0, count = factors.size(); i < count; ++i, at += channels) {
    combine(1 - rate, &mean[at], rate * factors[i], &spectrum[at], channels, &result[at]);
  }
  return result;
}

std::tuple<Array<float>, Array<Complex>, Array<Complex>> admm_step(
    View<const Complex> sample, View<const Complex> weights, View<const Complex> dual,
    View<const float> labels, View<const float> support, float penalty) {
  const Fourier& fourier = fourier_of_spectra(sample.shape);
  const int channels = sample.side(2), area = fourier.side * fourier.side;
  require(weights.shape == sample.shape && dual.shape == sample.shape);
  require(labels.size() == fourier.half * fourier.side && support.size() == area);
  Array<Complex> next_dual(sample.shape);
  for (int i = 0, at = 0, count = labels.size(); i < count; ++i, at += channels) {
    const Complex* x = &sample[at];
    const Complex output = inner(&weights[at], x, channels) - inner(&dual[at], x, channels);
    const Complex step = (labels[i] - output) / (inner(x, x, channels).real() + penalty);
    combine(1, &weights[at], step, x, channels, &next_dual[at]);
  }
  Array<float> beta = irfft2(next_dual);
  for (int i = 0; i < area; ++i) {
    for (int c = 0; c < channels; c += kLanes) lanes(&beta[i * channels + c]) *= support[i];
  }
  Array<Complex> spectrum = rfft2(beta);
  for (long i = 0, n = spectrum.size(); i < n; i += kLanes / 2) {
    lanes(&next_dual[i]) -= lanes(&spectrum[i]);
  }
  return {std::move(beta), std::move(spectrum), std::move(next_dual)};
}

// The four weights of cubic convolution with a = -0.75, as in OpenCV.
inline void cubic_weights(float t, float* weights) {
  const auto near = [](float d) { return (1.25f * d - 2.25f) * d * d + 1; };
  const auto far = [](float d) { return ((-0.75f * d + 3.75f) * d - 6) * d + 3; };
  weights[0] = far(1 + t), weights[1] = near(t), weights[2] = near(1 - t), weights[3] = far(2 - t);
}

Array<float> confidences_under(View<const float> weights, View<const double> offsets,
                               View<const float> hidden, View<const double> window,
                               View<const double> poses, Point target) {
  const int cells = fourier_of_planes(hidden.shape).side, channels = hidden.side(2);
  const int count = weights.side(0), boxes = count_poses(poses);
  require(cells >= 4 && weights.size() == count * channels && offsets.size() == 3 * count);
  require(count_poses(window) == 1);
  const double middle = (cells - 1) / 2.;
  const Affine to_cells =
      Affine{target.x, 0, middle, 0, target.y, middle} * Affine::of_pose(window.data).inverse();
  std::vector<Affine> maps(boxes);
  for (int box = 0; box < boxes; ++box) maps[box] = to_cells * Affine::of_pose(&poses[6 * box]);

  const Array<float> products({cells, cells}), xs({boxes}), ys({boxes});
  const auto corner = [&](float at) { return clamp(int(at), 1, cells - 3) - 1; };
  Array<float> confidences({boxes}, 0);
  for (int k = 0; k < count; ++k) {
    int left = cells, top = cells, right = 0, bottom = 0;
    for (int box = 0; box < boxes; ++box) {
      const Point at = maps[box] * Point{offsets[k], offsets[count + k]};
      xs[box] = clamp<float>(at.x, 1, cells - 2), ys[box] = clamp<float>(at.y, 1, cells - 2);
      left = std::min(left, corner(xs[box])), right = std::max(right, corner(xs[box]) + 4);
      top = std::min(top, corner(ys[box])), bottom = std::max(bottom, corner(ys[box]) + 4);
    }
    for (int y = top; y < bottom; ++y) {
      for (int at = y * cells + left; at < y * cells + right; ++at) {
        Lanes sum = {};
        for (int c = 0; c < channels; c += kLanes) {
          sum += lanes(&weights[k * channels + c]) * lanes(&hidden[at * channels + c]);
        }
        products[at] = sum_of(sum);
      }
    }
    for (int box = 0; box < boxes; ++box) {
      const int x = corner(xs[box]), y = corner(ys[box]);
      float across[4], down[4], columns[4] = {};
      cubic_weights(xs[box] - x - 1, across);
      cubic_weights(ys[box] - y - 1, down);
      for (int j = 0; j < 4; ++j) add_scaled(columns, &products[(y + j) * cells + x], down[j], 4);
      confidences[box] += dot(across, columns, 4);
    }
  }
  return confidences;
}
