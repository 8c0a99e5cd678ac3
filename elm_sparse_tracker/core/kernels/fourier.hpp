// The kernel of fourier.py. Windows of about 36 cells a side are so small that products with the
// transform's matrix, on eight channels at once, are faster than an FFT.
#pragma once

#include "arrays.hpp"

class Fourier {
 public:
  static constexpr int kLongestSide = 64;
  const int side, half;

  static Fourier& of_side(int side) {
    require(side > 1 && side <= kLongestSide);
    thread_local std::unique_ptr<Fourier> last;
    if (!last || last->side != side) last.reset(new Fourier(side));
    return *last;
  }

  // Transforms eight channels of planes (side, side, channels) into (half, side, channels).
  void forward(const float* planes, Complex* spectra, int channels) {
    Line re, im;
    for (int x = 0; x < side; ++x) {
      fold(planes + x * channels, side * channels, re);
      project(re);
      for (int v = 0; v < half; ++v) real(v, x) = re.cosines[v], imaginary(v, x) = -re.sines[v];
    }
    for (int v = 0; v < half; ++v) {
      transform_row(v, 1, re, im);
      for (int u = 0; u < side; ++u) {
        Complex* __restrict out = spectra + (v * side + u) * channels;
        const Lanes a = real(v, u), b = imaginary(v, u);
        lanes(out) = Lanes{a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
        lanes(out + kLanes / 2) = Lanes{a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
      }
    }
  }

  // The reverse of `forward`.
  void inverse(const Complex* spectra, float* planes, int channels) {
    Line re, im;
    for (int v = 0; v < half; ++v) {
      for (int u = 0; u < side; ++u) {
        const Complex* in = spectra + (v * side + u) * channels;
        const Lanes a = lanes(in), b = lanes(in + kLanes / 2);
        real(v, u) = Lanes{a[0], a[2], a[4], a[6], b[0], b[2], b[4], b[6]};
        imaginary(v, u) = Lanes{a[1], a[3], a[5], a[7], b[1], b[3], b[5], b[7]};
      }
      transform_row(v, -1, re, im);
    }
    for (int x = 0; x < side; ++x) {
      for (int v = 0; v < half; ++v) {
        const float weight = (is_own_mirror(v) ? 1.f : 2.f) / (side * side);
        re.even[v] = weight * real(v, x), re.odd[v] = weight * imaginary(v, x);
      }
      project(re);
      for (int y = 0; y < half; ++y) {
        lanes(planes + (mirror(y) * side + x) * channels) = re.cosines[y] + re.sines[y];
        lanes(planes + (y * side + x) * channels) = re.cosines[y] - re.sines[y];
      }
    }
  }

 private:
  static constexpr int kBatch = 5, kLongestHalf = 35;

  // A real line's even and odd parts, and their sums against the cosines and the sines.
  struct alignas(kCacheLine) Line {
    Lanes even[kLongestHalf], odd[kLongestHalf], cosines[kLongestHalf], sines[kLongestHalf];
  };

  explicit Fourier(int n) : side(n), half(n / 2 + 1), rows_({half, n, 2, kLanes}) {
    for (int first = 0; first < half; first += kBatch) {
      for (int j = 0; j < half; ++j) {
        for (int k = first; k < first + kBatch; ++k) {
          waves_.push_back(std::cos(2 * M_PI * j * k / n));
          waves_.push_back(std::sin(2 * M_PI * j * k / n));
        }
      }
    }
  }

  int mirror(int at) const { return at ? side - at : 0; }
  bool is_own_mirror(int at) const { return at == 0 || 2 * at == side; }
  Lanes& real(int v, int x) { return lanes(&rows_[(v * side + x) * 2 * kLanes]); }
  Lanes& imaginary(int v, int x) { return (&real(v, x))[1]; }

  void fold(const void* start, int stride, Line& line) const {
    const float* values = static_cast<const float*>(start);
    for (int j = 0; j < half; ++j) {
      const Lanes &one = lanes(values + j * stride), &other = lanes(values + mirror(j) * stride);
      line.even[j] = is_own_mirror(j) ? one : one + other;
      line.odd[j] = one - other;
    }
  }

  void project(Line& line) const {
    const float* wave = waves_.data();
    for (int first = 0; first < half; first += kBatch) {
      Lanes cosines[kBatch] = {}, sines[kBatch] = {};
      for (int j = 0; j < half; ++j, wave += 2 * kBatch) {
#pragma GCC unroll 5
        for (int k = 0; k < kBatch; ++k) {
          cosines[k] += wave[2 * k] * line.even[j];
          sines[k] += wave[2 * k + 1] * line.odd[j];
        }
      }
#pragma GCC unroll 5
      for (int k = 0; k < kBatch; ++k) {
        line.cosines[first + k] = cosines[k], line.sines[first + k] = sines[k];
      }
    }
  }

  // Transforms a complex row in place: forward for a sign of 1, and backward for -1.
  void transform_row(int v, float sign, Line& re, Line& im) {
    fold(&real(v, 0), 2 * kLanes, re);
    fold(&imaginary(v, 0), 2 * kLanes, im);
    project(re);
    project(im);
    for (int u = 0; u < half; ++u) {
      real(v, mirror(u)) = re.cosines[u] - sign * im.sines[u];
      imaginary(v, mirror(u)) = im.cosines[u] + sign * re.sines[u];
      real(v, u) = re.cosines[u] + sign * im.sines[u];
      imaginary(v, u) = im.cosines[u] - sign * re.sines[u];
    }
  }

  std::vector<float> waves_;
  Array<float> rows_;
};

inline Fourier& fourier_of_planes(const Shape& shape) {
  require(shape.size() == 3 && shape[0] == shape[1] && shape[2] % kLanes == 0);
  return Fourier::of_side(shape[1]);
}

inline Fourier& fourier_of_spectra(const Shape& shape) {
  require(shape.size() == 3 && shape[0] == shape[1] / 2 + 1 && shape[2] % kLanes == 0);
  return Fourier::of_side(shape[1]);
}

Array<Complex> rfft2(View<const float> planes) {
  Fourier& fourier = fourier_of_planes(planes.shape);
  const int channels = planes.side(2);
  Array<Complex> spectra({fourier.half, fourier.side, channels});
  for (int c = 0; c < channels; c += kLanes) fourier.forward(&planes[c], &spectra[c], channels);
  return spectra;
}

inline Array<float> irfft2(View<const Complex> spectra) {
  Fourier& fourier = fourier_of_spectra(spectra.shape);
  const int channels = spectra.side(2);
  Array<float> planes({fourier.side, fourier.side, channels});
  for (int c = 0; c < channels; c += kLanes) fourier.inverse(&spectra[c], &planes[c], channels);
  return planes;
}
