// Candidate lists packed for the optimisers' inner loops.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "nmtsmt/metrics/scores.hpp"

namespace nmtsmt::tuning {

using Vector = std::vector<double>;

// Four columns a pass spare loads and stores. The order of the additions is the plain one, so both
// versions give the same bits.
#if defined(__x86_64__) && defined(__GLIBC__)
__attribute__((target_clones("avx2", "default")))
#endif
static void add_weighted_columns(const double* __restrict columns, size_t rows,
                                 const double* __restrict w, size_t width, double* __restrict out) {
  for (; width >= 4; width -= 4, w += 4, columns += 4 * rows) {
    const double *a = columns, *b = a + rows, *c = b + rows, *d = c + rows;
    for (size_t row = 0; row < rows; ++row) {
      out[row] = out[row] + w[0] * a[row] + w[1] * b[row] + w[2] * c[row] + w[3] * d[row];
    }
  }
  for (; width > 0; --width, ++w, columns += rows) {
    for (size_t row = 0; row < rows; ++row) out[row] += *w * columns[row];
  }
}

struct Segment {
  size_t rows = 0;
  Vector features;                  // By column, so that scoring the rows vectorises.
  std::vector<int32_t> statistics;  // Each distinct set once: many rows share theirs.
  std::vector<uint32_t> outcome;    // Which of those sets each row has.

  const double* column(size_t feature) const { return &features[feature * rows]; }

  void score(const Vector& weights, Vector& scores) const {
    scores.assign(rows, 0);
    add_weighted_columns(features.data(), rows, weights.data(), weights.size(), scores.data());
  }

  // For visits in random order, which the processor cannot foresee.
  void prefetch() const {
    constexpr size_t kCacheLine = 64, kMostBytes = 32768;
    const char* data = reinterpret_cast<const char*>(features.data());
    size_t size = std::min(features.size() * sizeof(double), kMostBytes);
    for (size_t at = 0; at < size; at += kCacheLine) __builtin_prefetch(data + at);
  }
};

class Lists {
 public:
  // Drops each row whose features repeat an earlier row's: no weights could choose it.
  Lists(const int64_t* offsets, size_t count, const double* features, size_t width,
        const int32_t* statistics, size_t statistics_size, bool chrf)
      : width(width), statistics_size(statistics_size), segments(count), chrf_(chrf) {
    if (statistics_size != (chrf ? ChrfScore::kSize : BleuScore::kSize)) {
      throw std::invalid_argument("statistics of another metric");
    }
    for (size_t index = 0; index < count; ++index) {
      size_t first = kept_rows.size();
      std::unordered_set<std::string_view> seen(offsets[index + 1] - offsets[index]);
      for (int64_t row = offsets[index]; row < offsets[index + 1]; ++row) {
        if (seen.insert(bytes(features + row * width, width)).second) kept_rows.push_back(row);
      }
      if (seen.empty()) throw std::invalid_argument("a segment has no candidates");
      pack(segments[index], &kept_rows[first], seen.size(), features, statistics);
    }
  }

  double metric(const Vector& statistics) const {
    return chrf_ ? ChrfScore::score(statistics.data()) : BleuScore::score(statistics.data());
  }

  const int32_t* statistics_of(const Segment& segment, size_t row) const {
    return &segment.statistics[segment.outcome[row] * statistics_size];
  }

  void add(Vector& sum, const int32_t* statistics, double sign = 1) const {
    for (size_t i = 0; i < statistics_size; ++i) sum[i] += sign * statistics[i];
  }

  // Adds the statistics of the row that `weights` choose.
  void add_choice(Vector& sum, const Segment& segment, const Vector& weights, Vector& scores) const {
    segment.score(weights, scores);
    add(sum, statistics_of(segment, std::max_element(scores.begin(), scores.end()) - scores.begin()));
  }

  double evaluate(const Vector& weights) const {
    check(weights);
    Vector sum(statistics_size), scores;
    for (const Segment& segment : segments) add_choice(sum, segment, weights, scores);
    return metric(sum);
  }

  void check(const Vector& weights) const {
    if (weights.size() != width) throw std::invalid_argument("one weight per feature is needed");
  }

  const size_t width, statistics_size;
  std::vector<Segment> segments;
  std::vector<int64_t> kept_rows;

 private:
  template <class T>
  static std::string_view bytes(const T* values, size_t count) {
    return {reinterpret_cast<const char*>(values), count * sizeof(T)};
  }

  void pack(Segment& segment, const int64_t* rows, size_t count, const double* features,
            const int32_t* statistics) const {
    segment.rows = count;
    segment.features.resize(count * width);
    std::unordered_map<std::string_view, uint32_t> outcomes(count);
    for (size_t i = 0; i < count; ++i) {
      for (size_t feature = 0; feature < width; ++feature) {
        segment.features[feature * count + i] = features[rows[i] * width + feature];
      }
      const int32_t* own = statistics + rows[i] * statistics_size;
      auto [entry, added] = outcomes.try_emplace(bytes(own, statistics_size), outcomes.size());
      if (added) segment.statistics.insert(segment.statistics.end(), own, own + statistics_size);
      segment.outcome.push_back(entry->second);
    }
  }

  bool chrf_;
};

}  // namespace nmtsmt::tuning
