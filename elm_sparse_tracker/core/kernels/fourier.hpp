// The kernels of fourier.py. Planes of about 36 cells a side are so small that products with the
// transform's matrices are faster than an FFT.
#pragma once

#include "arrays.hpp"

class Fourier {
 public:
  const int side, half;

  static Fourier& of_side(int side) {
    thread_local std::unique_ptr<Fourier> last;
    if (!last || last->side != side) last.reset(new Fourier(side));
    return *last;
  }

  void forward(const float* plane, Complex* spectrum) {
    for (int y = 0; y < side; ++y) to_spectrum_.combine(plane + y * side, 1, side, rows_[y]);
    transform_columns(-1, spectrum);
  }

  void inverse(const Complex* spectrum, float* plane) {
    for (int v = 0; v < side; ++v) {
      std::copy_n(reinterpret_cast<const float*>(spectrum + v * half), 2 * half, rows_[v]);
    }
    transform_columns(1, columns_.data());
    for (int y = 0; y < side; ++y) {
      to_plane_.combine(reinterpret_cast<float*>(&columns_[y * half]), 1, 2 * half, rows_[0]);
      std::copy_n(rows_[0], side, plane + y * side);
    }
  }

 private:
  explicit Fourier(int n)
      : side(n), half(n / 2 + 1), to_spectrum_(n, 2 * half), to_plane_(2 * half, n),
        rows_(n, 2 * half), sums_(2, 2 * half), columns_(n * half) {
    for (int u = 0; u < half; ++u) {
      const float weight = (u == 0 || 2 * u == n ? 1.f : 2.f) / (n * n);
      for (int x = 0; x < n; ++x) {
        const float cos = std::cos(2 * M_PI * u * x / n), sin = std::sin(2 * M_PI * u * x / n);
        to_spectrum_[x][2 * u] = cos, to_spectrum_[x][2 * u + 1] = -sin;
        to_plane_[2 * u][x] = weight * cos, to_plane_[2 * u + 1][x] = -weight * sin;
      }
    }
  }

  // Frequencies v and -v share their sums of cosines and of sines.
  void transform_columns(float sign, Complex* result) {
    for (int v = 0; v < half; ++v) {
      rows_.combine(&to_spectrum_[0][2 * v], to_spectrum_.width, side, sums_[0]);
      rows_.combine(&to_spectrum_[0][2 * v + 1], to_spectrum_.width, side, sums_[1]);
      const float *even = sums_[0], *odd = sums_[1];
      Complex *plus = result + v * half, *minus = result + (side - v) % side * half;
      for (int u = 0; u < half; ++u) {
        const float real = sign * odd[2 * u + 1], imaginary = -sign * odd[2 * u];
        minus[u] = {even[2 * u] - real, even[2 * u + 1] - imaginary};
        plus[u] = {even[2 * u] + real, even[2 * u + 1] + imaginary};
      }
    }
  }

  Rows to_spectrum_, to_plane_, rows_, sums_;
  std::vector<Complex> columns_;
};

KERNEL Array<Complex> rfft2(View<const float> planes) {
  const int axes = planes.shape.size(), side = planes.side(axes - 2);
  require(side > 1 && planes.shape.back() == side);
  Fourier& fourier = Fourier::of_side(side);
  Shape shape = planes.shape;
  shape.back() = fourier.half;
  Array<Complex> spectra(shape);
  for (long i = 0; i < planes.size() / (side * side); ++i) {
    fourier.forward(&planes[i * side * side], &spectra[i * side * fourier.half]);
  }
  return spectra;
}

KERNEL Array<float> irfft2(View<const Complex> spectra) {
  const int axes = spectra.shape.size(), side = spectra.side(axes - 2);
  require(side > 1 && spectra.shape.back() == side / 2 + 1);
  Fourier& fourier = Fourier::of_side(side);
  Shape shape = spectra.shape;
  shape.back() = side;
  Array<float> planes(shape);
  for (long i = 0; i < spectra.size() / (side * fourier.half); ++i) {
    fourier.inverse(&spectra[i * side * fourier.half], &planes[i * side * side]);
  }
  return planes;
}
