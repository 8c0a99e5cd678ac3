// The kernels of sparse/coding.py. Here a patch, a template and a candidate's codes are rows.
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

KERNEL Array<float> huber_fits(View<const float> patches, View<const float> templates,
                               View<const float> confidences, float sparsity, float manifold,
                               int iterations) {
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
  return problem.explained_shares(codes);
}
