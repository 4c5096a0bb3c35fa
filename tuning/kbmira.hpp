// One run of k-best batch MIRA (Cherry and Foster, 2012).
#pragma once

#include "nmtsmt/tuning/lists.hpp"

namespace nmtsmt::tuning {

class MiraRun {
 public:
  MiraRun(const Lists& lists, const Vector& start, double max_step, double decay)
      : lists_(lists),
        max_step_(max_step),
        decay_(decay),
        weights_(start),
        weight_sum_(start),
        background_(lists.statistics_size, 1),
        difference_(start.size()) {
    lists.check(start);
  }

  // Trains on the segments in `order`. Returns the score of the average as it was before this
  // epoch: reading the features is the main cost, so one pass serves both ends.
  double epoch(const std::vector<uint32_t>& order) {
    Vector previous = average(), chosen(lists_.statistics_size);
    for (uint32_t index : order) {
      const Segment& segment = lists_.segments.at(index);
      segment.prefetch();
      compute_gains(segment);
      lists_.add_choice(chosen, segment, previous, scores_);
      update(segment);
    }
    return lists_.metric(chosen);
  }

  // The start is in the sum but not in the count, as in Moses.
  Vector average() const {
    Vector mean = weight_sum_;
    for (double& weight : mean) weight /= std::max<size_t>(updates_, 1);
    return mean;
  }

 private:
  void compute_gains(const Segment& segment) {
    size_t size = lists_.statistics_size;
    gains_.resize(segment.statistics.size() / size);
    pooled_.resize(size);
    for (size_t outcome = 0; outcome < gains_.size(); ++outcome) {
      const int32_t* own = &segment.statistics[outcome * size];
      for (size_t i = 0; i < size; ++i) pooled_[i] = background_[i] + own[i];
      gains_[outcome] = lists_.metric(pooled_) * pooled_[kReferenceLength];
    }
  }

  void update(const Segment& segment) {
    segment.score(weights_, scores_);
    auto gain = [&](size_t row) { return gains_[segment.outcome[row]]; };
    size_t hope = 0, fear = 0;
    double best_hope = scores_[0] + gain(0), best_fear = scores_[0] - gain(0);
    for (size_t row = 1; row < segment.rows; ++row) {
      if (double value = scores_[row] + gain(row); value > best_hope) best_hope = value, hope = row;
      if (double value = scores_[row] - gain(row); value > best_fear) best_fear = value, fear = row;
    }
    if (!(gain(hope) > gain(fear))) return;

    double loss = gain(hope) - gain(fear), squared_norm = 0;
    for (size_t i = 0; i < weights_.size(); ++i) {
      difference_[i] = segment.column(i)[hope] - segment.column(i)[fear];
      loss -= weights_[i] * difference_[i];
      squared_norm += difference_[i] * difference_[i];
    }
    if (loss > 0) {
      double step = std::min(max_step_, loss / squared_norm);
      for (size_t i = 0; i < weights_.size(); ++i) {
        weights_[i] += step * difference_[i];
        weight_sum_[i] += weights_[i];
      }
      ++updates_;
    }
    for (double& value : background_) value *= decay_;
    lists_.add(background_, lists_.statistics_of(segment, hope));
  }

  const Lists& lists_;
  const double max_step_, decay_;
  Vector weights_, weight_sum_, background_;
  size_t updates_ = 0;
  Vector difference_, scores_, gains_, pooled_;
};

}  // namespace nmtsmt::tuning
