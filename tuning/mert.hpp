// The exact line search of minimum error rate training (Och, 2003).
#pragma once

#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "nmtsmt/tuning/lists.hpp"

namespace nmtsmt::tuning {

class AxisSearch {
 public:
  // Along an axis the slopes are that feature's values, so they are sorted once for all searches.
  explicit AxisSearch(const Lists& lists) : lists_(lists) {
    for (const Segment& segment : lists.segments) {
      auto& order = by_slope_.emplace_back(segment.features.size());
      for (size_t axis = 0; axis < lists.width; ++axis) {
        auto begin = order.begin() + axis * segment.rows, end = begin + segment.rows;
        const double* slopes = segment.column(axis);
        std::iota(begin, end, 0);
        std::stable_sort(begin, end, [&](uint32_t a, uint32_t b) { return slopes[a] < slopes[b]; });
      }
    }
  }

  // Moves along each axis in turn to the middle of the best interval. A move that gains nothing
  // is made too: it changes what the next search can see. Above a `temperature` of zero, an
  // interval is drawn instead, with odds of exp(score / temperature).
  Vector sweep(Vector weights, double temperature, uint64_t seed) const {
    std::mt19937_64 generator(seed);
    auto noise = [&] {
      if (temperature == 0) return 0.0;
      return -temperature * std::log(-std::log(((generator() >> 12) + 0.5) * 0x1p-52));
    };
    double current = lists_.evaluate(weights);
    std::vector<Vector> scores(lists_.segments.size());
    for (size_t i = 0; i < scores.size(); ++i) lists_.segments[i].score(weights, scores[i]);
    for (size_t axis = 0; axis < lists_.width; ++axis) {
      auto [step, reached] = search(scores, axis, noise);
      if (temperature == 0 && reached < current) continue;
      current = reached;
      weights[axis] += step;
      for (size_t i = 0; i < scores.size(); ++i) {
        const double* slopes = lists_.segments[i].column(axis);
        for (size_t row = 0; row < scores[i].size(); ++row) scores[i][row] += step * slopes[row];
      }
    }
    return weights;
  }

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  // Narrower intervals are rounding errors: weights in them would not choose the same rows again.
  static constexpr double kNarrowest = 1e-9;
  // How far to go into an interval that has no other end.
  static constexpr double kOvershoot = 0.1;

  struct Piece {
    double from;
    uint32_t row;
  };
  struct Change {
    double at;
    const int32_t *before, *after;
  };

  // A line with a higher intercept on either side of it, in order of slope, is never on top.
  static void keep_contenders(const uint32_t* order, const Vector& intercepts,
                              std::vector<uint32_t>& kept) {
    kept.clear();
    size_t peak = 0;
    double highest = -kInfinity;
    for (size_t i = 0; i < intercepts.size(); ++i) {
      if (intercepts[order[i]] <= highest) continue;
      highest = intercepts[order[peak = i]];
      kept.push_back(order[i]);
    }
    size_t rising = kept.size();
    highest = -kInfinity;
    for (size_t i = intercepts.size(); --i > peak;) {
      if (intercepts[order[i]] < highest) continue;
      highest = intercepts[order[i]];
      kept.push_back(order[i]);
    }
    std::reverse(kept.begin() + rising, kept.end());
  }

  static void upper_envelope(const std::vector<uint32_t>& order, const double* slopes,
                             const Vector& intercepts, std::vector<Piece>& envelope) {
    envelope.clear();
    for (size_t i = 0; i < order.size();) {
      uint32_t row = order[i];  // Of parallel lines, only the first of the highest counts.
      while (++i < order.size() && slopes[order[i]] == slopes[row]) {
        if (intercepts[order[i]] > intercepts[row]) row = order[i];
      }
      double from = -kInfinity;
      for (; !envelope.empty(); envelope.pop_back(), from = -kInfinity) {
        uint32_t top = envelope.back().row;
        from = (intercepts[top] - intercepts[row]) / (slopes[row] - slopes[top]);
        if (from > envelope.back().from) break;
      }
      envelope.push_back({from, row});
    }
  }

  // The best step along an axis, and the score there, with `noise()` added to each interval's.
  template <class Noise>
  std::pair<double, double> search(const std::vector<Vector>& scores, size_t axis,
                                   Noise& noise) const {
    Vector sum(lists_.statistics_size);
    std::vector<Change> changes;
    std::vector<Piece> envelope;
    std::vector<uint32_t> contenders;
    for (size_t index = 0; index < scores.size(); ++index) {
      const Segment& segment = lists_.segments[index];
      keep_contenders(&by_slope_[index][axis * segment.rows], scores[index], contenders);
      upper_envelope(contenders, segment.column(axis), scores[index], envelope);
      auto statistics = [&](size_t i) { return lists_.statistics_of(segment, envelope[i].row); };
      lists_.add(sum, statistics(0));
      for (size_t piece = 1; piece < envelope.size(); ++piece) {
        if (statistics(piece - 1) == statistics(piece)) continue;
        changes.push_back({envelope[piece].from, statistics(piece - 1), statistics(piece)});
      }
    }
    if (changes.empty()) return {0, lists_.metric(sum)};
    std::sort(changes.begin(), changes.end(), [](auto& a, auto& b) { return a.at < b.at; });

    double best_step = changes[0].at - kOvershoot, best = lists_.metric(sum) + noise();
    for (size_t i = 0; i < changes.size(); ++i) {
      lists_.add(sum, changes[i].before, -1);
      lists_.add(sum, changes[i].after);
      double from = changes[i].at;
      double to = i + 1 < changes.size() ? changes[i + 1].at : from + 2 * kOvershoot;
      if (!(to - from > kNarrowest * std::max(1.0, std::abs(from)))) continue;
      double step = (from + to) / 2, score = lists_.metric(sum) + noise();
      if (score > best || (score == best && std::abs(step) < std::abs(best_step))) {
        best = score;
        best_step = step;
      }
    }
    return {best_step, best};
  }

  const Lists& lists_;
  std::vector<std::vector<uint32_t>> by_slope_;
};

}  // namespace nmtsmt::tuning
