// The kernels of sparse/coding.py.
#pragma once

#include "arrays.hpp"

class SparseProblem {
 public:
  const int count, length, templates;

  SparseProblem(const View<const float>& patches, const View<const float>& columns)
      : count(patches.side(0)), length(patches.side(1)), templates(columns.side(1)),
        patches_(patches.data), rows_(columns.size()), gram_(templates * templates) {
    require(patches.size() == count * length && columns.size() == length * templates);
    for (int t = 0; t < templates; ++t) {
      for (int i = 0; i < length; ++i) rows_[t * length + i] = columns[i * templates + t];
    }
    for (int t = 0; t < templates; ++t) project(row(t), &gram_[t * templates]);
  }

  const float* patch(int candidate) const { return patches_ + candidate * length; }
  const float* gram(int t) const { return &gram_[t * templates]; }

  // T' values
  void project(const float* values, float* result) const {
    for (int t = 0; t < templates; ++t) result[t] = dot(row(t), values, length);
  }

  // T codes - patch
  void residuals(int candidate, const float* codes, float* result) const {
    for (int i = 0; i < length; ++i) result[i] = -patch(candidate)[i];
    for (int t = 0; t < templates; ++t) {
      if (codes[t] != 0) add_scaled(result, row(t), codes[t], length);
    }
  }

  // Gershgorin's bound of the largest eigenvalue of T' T.
  float largest_eigenvalue() const {
    float largest = 0;
    for (int t = 0; t < templates; ++t) {
      float sum = 0;
      for (int other = 0; other < templates; ++other) sum += std::abs(gram(t)[other]);
      largest = std::max(largest, sum);
    }
    return largest;
  }

  Array<float> explained_shares(const std::vector<float>& codes) const {
    Array<float> shares({count});
    std::vector<float> errors(length);
    for (int i = 0; i < count; ++i) {
      residuals(i, &codes[i * templates], errors.data());
      const float error = dot(errors.data(), errors.data(), length);
      shares[i] = clamp(dot(patch(i), patch(i), length) - error, 0.f, 1.f);
    }
    return shares;
  }

 private:
  const float* row(int t) const { return &rows_[t * length]; }

  const float* patches_;
  std::vector<float> rows_, gram_;
};

// A matrix of zeros whose rows are padded to whole blocks, so that sums of them stay in registers.
class Rows {
 public:
  const int width;

  Rows(int rows, int columns)
      : width((columns + kBlock - 1) / kBlock * kBlock), blocks_(long(rows) * width / kBlock) {}

  float* operator[](int row) { return reinterpret_cast<float*>(blocks_.data()) + row * width; }

  // result (width) = the sum over the first `count` rows of row k times factors[k * stride]
  void combine(const float* factors, int stride, int count, float* result) {
    for (int first = 0; first < width; first += kBlock) {
      Lanes sums[kVectors] = {};
      const Block* block = &blocks_[first / kBlock];
      for (int k = 0; k < count; ++k, block += width / kBlock) {
#pragma GCC unroll 5
        for (int i = 0; i < kVectors; ++i) sums[i] += factors[k * stride] * block->lanes[i];
      }
#pragma GCC unroll 5
      for (int i = 0; i < kVectors; ++i) reinterpret_cast<Lanes*>(result + first)[i] = sums[i];
    }
  }

 private:
  static constexpr int kVectors = 5, kBlock = kLanes * kVectors;
  struct alignas(32) Block {
    Lanes lanes[kVectors];
  };
  std::vector<Block> blocks_;
};

// The share of the last move that each iteration of Algorithm 1 repeats.
class Momentum {
 public:
  float next() {
    const float last = weight_;
    weight_ = (1 + std::sqrt(1 + 4 * last * last)) / 2;
    return (last - 1) / weight_;
  }

 private:
  float weight_ = 1;
};

std::tuple<Array<float>, Array<float>> huber_codes(View<const float> patches,
                                                   View<const float> templates,
                                                   View<const float> confidences, float sparsity,
                                                   float manifold, int iterations) {
  const SparseProblem problem(patches, templates);
  const int r = problem.count, n = problem.templates;
  require(confidences.size() == r);
  std::vector<float> similarity(r * r), degrees(r), codes(r * n), overlap(n);
  float bound = 0;
  for (int i = 0; i < r; ++i) {
    for (int j = 0; j < r; ++j) {
      const float apart = confidences[i] - confidences[j];
      degrees[i] += similarity[i * r + j] = std::exp(-apart * apart);
    }
    bound = std::max(bound, degrees[i]);
    float* guess = &codes[i * n];
    problem.project(problem.patch(i), guess);
    for (int t = 0; t < n; ++t) guess[t] = std::max(guess[t], 0.f);
    for (int t = 0; t < n; ++t) overlap[t] = dot(problem.gram(t), guess, n);
    const float scale = dot(guess, guess, n) / (dot(guess, overlap.data(), n) + 1e-12f);
    for (int t = 0; t < n; ++t) guess[t] *= scale;
  }

  const float step = 1 / (problem.largest_eigenvalue() + manifold * bound + 1e-12f);
  const float threshold = sparsity / 2;
  std::vector<float> ahead = codes, slope(r * n), residuals(problem.length);
  for (Momentum momentum; iterations-- > 0;) {
    for (int i = 0; i < r; ++i) {
      problem.residuals(i, &ahead[i * n], residuals.data());
      for (float& residual : residuals) residual = clamp(residual, -threshold, threshold);
      problem.project(residuals.data(), &slope[i * n]);
      add_scaled(&slope[i * n], &ahead[i * n], manifold * degrees[i], n);
      for (int j = 0; j < r; ++j) {
        add_scaled(&slope[i * n], &ahead[j * n], -manifold * similarity[i * r + j], n);
      }
    }
    const float share = momentum.next();
    for (int i = 0; i < r * n; ++i) {
      const float code = std::max(ahead[i] - step * (slope[i] + threshold), 0.f);
      ahead[i] = code + share * (code - codes[i]);
      codes[i] = code;
    }
  }
  Array<float> result({r, n});
  std::copy(codes.begin(), codes.end(), result.data);
  return {std::move(result), problem.explained_shares(codes)};
}

Array<float> trivial_fits(View<const float> patches, View<const float> templates,
                          View<const float> factor, float sparsity, float manifold,
                          int iterations) {
  const SparseProblem problem(patches, templates);
  const int r = problem.count, n = problem.templates, d = problem.length, rank = factor.side(0);
  require(factor.size() == rank * r);
  Rows targets(d, r), graph(rank, r), residuals(d, r), codes(n, r), ahead(n, r), slopes(n, r);
  for (int i = 0; i < r; ++i) {
    for (int pixel = 0; pixel < d; ++pixel) targets[pixel][i] = problem.patch(i)[pixel];
  }
  std::vector<float> loads(rank), degrees(graph.width), spread(graph.width);
  for (int k = 0; k < rank; ++k) {
    std::copy_n(&factor[k * r], r, graph[k]);
    for (int i = 0; i < r; ++i) loads[k] += graph[k][i];
  }
  graph.combine(loads.data(), 1, rank, degrees.data());
  const float bound = *std::max_element(degrees.begin(), degrees.end());
  const float step = 1 / (problem.largest_eigenvalue() + 2 + manifold * bound);
  const float threshold = sparsity / 2;

  // A trivial template gets its two rows, of codes and of their extrapolation, once it is used.
  std::vector<std::vector<float>> trivial(2 * d);
  for (Momentum momentum; iterations-- > 0;) {
    const float share = momentum.next();
    const auto descend = [&](float* __restrict code, float* __restrict next, const float* slope,
                             float sign) {
      for (int k = 0; k < rank; ++k) loads[k] = dot(next, graph[k], r);
      graph.combine(loads.data(), 1, rank, spread.data());
      for (int i = 0; i < r; ++i) {
        const float pull = manifold * (degrees[i] * next[i] - spread[i]);
        const float moved = std::max(next[i] - step * (sign * slope[i] + pull + threshold), 0.f);
        next[i] = moved + share * (moved - code[i]);
        code[i] = moved;
      }
    };
    for (int pixel = 0; pixel < d; ++pixel) {
      float* residual = residuals[pixel];
      std::vector<float>&plus = trivial[pixel], &minus = trivial[d + pixel];
      ahead.combine(&templates[pixel * n], 1, n, residual);
      add_scaled(residual, targets[pixel], -1, r);
      if (!plus.empty()) add_scaled(residual, &plus[r], 1, r);
      if (!minus.empty()) add_scaled(residual, &minus[r], -1, r);
      int below = 0, above = 0;
      for (int i = 0; i < r; ++i) {
        below += residual[i] < -threshold;
        above += residual[i] > threshold;
      }
      if (below) plus.resize(2 * r);
      if (above) minus.resize(2 * r);
      if (!plus.empty()) descend(&plus[0], &plus[r], residual, 1);
      if (!minus.empty()) descend(&minus[0], &minus[r], residual, -1);
    }
    for (int t = 0; t < n; ++t) residuals.combine(&templates[t], n, d, slopes[t]);
    for (int t = 0; t < n; ++t) descend(codes[t], ahead[t], slopes[t], 1);
  }

  std::vector<float> by_candidate(r * n);
  for (int i = 0; i < r * n; ++i) by_candidate[i] = codes[i % n][i / n];
  return problem.explained_shares(by_candidate);
}
