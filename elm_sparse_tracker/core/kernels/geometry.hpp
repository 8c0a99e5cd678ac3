// The kernels of geometry.py.
#pragma once

#include "arrays.hpp"

// (x, y) -> (xx x + xy y + x0, yx x + yy y + y0)
struct Affine {
  double xx, xy, x0, yx, yy, y0;

  static Affine of_pose(const double* pose) {
    const double width = std::exp(pose[3] + pose[4] / 2), height = std::exp(pose[3] - pose[4] / 2);
    const double cos = std::cos(pose[2]), sin = std::sin(pose[2]), skew = pose[5];
    return {cos * width, (cos * skew + sin) * height, pose[0],
            -sin * width, (cos - sin * skew) * height, pose[1]};
  }

  Affine operator*(const Affine& m) const {
    return {xx * m.xx + xy * m.yx, xx * m.xy + xy * m.yy, xx * m.x0 + xy * m.y0 + x0,
            yx * m.xx + yy * m.yx, yx * m.xy + yy * m.yy, yx * m.x0 + yy * m.y0 + y0};
  }

  Point operator*(Point p) const { return {xx * p.x + xy * p.y + x0, yx * p.x + yy * p.y + y0}; }

  Affine inverse() const {
    const double d = xx * yy - xy * yx;
    return {yy / d, -xy / d, (xy * y0 - yy * x0) / d, -yx / d, xx / d, (yx * x0 - xx * y0) / d};
  }
};

inline int count_poses(const View<const double>& poses) {
  require(poses.size() > 0 && poses.shape.back() == 6);
  return poses.size() / 6;
}

// Blends the three low bytes of two words at once, by a weight from 0 to 256.
inline std::uint32_t mix(std::uint32_t from, std::uint32_t to, std::uint32_t weight) {
  const auto blend = [&](std::uint32_t mask, std::uint32_t half) {
    return ((from & mask) * (256 - weight) + (to & mask) * weight + half) >> 8 & mask;
  };
  return blend(0xff00ff, 0x800080) | blend(0xff00, 0x8000);
}

// A bilinear warp of little-endian words, in short loops so that the arithmetic vectorises.
template <int channels>
void warp_pixels(const View<const Byte>& image, const Affine& map, Array<Byte>& warped) {
  constexpr int batch = 48, shift = 8 * channels;
  const int width = image.side(1), height = image.side(0), size = image.size();
  const int rows = warped.shape[0], columns = warped.shape[1];
  const int last_x = std::max(width - 2, 0), last_y = std::max(height - 2, 0);
  const int below = height > 1 ? width * channels : 0;
  const Byte* const data = image.data;
  const float across = map.xx, down = map.yx;
  int offsets[batch];
  std::uint32_t weights[2][batch], pixels[batch];
  std::uint64_t upper[batch] = {}, lower[batch] = {};  // Each holds two neighbouring pixels.
  Byte bytes[batch * channels + 4];

  for (int row = 0; row < rows; ++row) {
    for (int first = 0; first < columns; first += batch) {
      const float x0 = map.xx * first + map.xy * row + map.x0;
      const float y0 = map.yx * first + map.yy * row + map.y0;
      const int count = std::min(batch, columns - first);
      int furthest = 0;
      for (int i = 0; i < batch; ++i) {
        const float x = clamp(x0 + across * i, 0.f, width - 1.f);
        const float y = clamp(y0 + down * i, 0.f, height - 1.f);
        const int left = clamp(int(x), 0, last_x), top = clamp(int(y), 0, last_y);
        offsets[i] = (top * width + left) * channels;
        furthest = std::max(furthest, offsets[i]);
        weights[0][i] = int((x - left) * 256 + 0.5f);
        weights[1][i] = int((y - top) * 256 + 0.5f);
      }
      const auto load = [&](int length) {
        for (int i = 0; i < count; ++i) {
          std::memcpy(&upper[i], data + offsets[i], length);
          std::memcpy(&lower[i], data + offsets[i] + below, length);
        }
      };
      furthest + below + 8 <= size ? load(8) : load(std::min(width, 2) * channels);
      for (int i = 0; i < batch; ++i) {
        pixels[i] = mix(mix(upper[i], upper[i] >> shift, weights[0][i]),
                        mix(lower[i], lower[i] >> shift, weights[0][i]), weights[1][i]);
      }
      for (int i = 0; i < count; ++i) std::memcpy(bytes + i * channels, &pixels[i], 4);
      std::copy_n(bytes, count * channels, &warped[(long(row) * columns + first) * channels]);
    }
  }
}

Array<Byte> warp(View<const Byte> image, View<const double> pose, double left, double top,
                 double right, double bottom, int columns, int rows) {
  require(count_poses(pose) == 1 && columns > 0 && rows > 0);
  const double across = (right - left) / columns, down = (bottom - top) / rows;
  Affine map =
      Affine::of_pose(pose.data) * Affine{across, 0, left + across / 2, 0, down, top + down / 2};
  map.x0 -= 0.5;
  map.y0 -= 0.5;
  const bool grey = channels_of(image) == 1;
  Array<Byte> warped(grey ? Shape{rows, columns} : Shape{rows, columns, 3});
  grey ? warp_pixels<1>(image, map, warped) : warp_pixels<3>(image, map, warped);
  return warped;
}
