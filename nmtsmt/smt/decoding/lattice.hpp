// The search graph, and the stack through which hypotheses enter it.
#pragma once

#include "nmtsmt/smt/decoding/lm_scorer.hpp"

namespace nmtsmt::decoding {

// One way to reach a node: translate `span` as `option` after the node `previous`.
struct Arc {
  double score;  // Of the best path that ends with this arc.
  const Option* option;
  Span span;
  uint32_t previous;
  uint32_t next;  // The node's next arc.
};

// Hypotheses that no continuation can tell apart. Node 0 is the empty one.
struct Node {
  double score;
  LmScorer::Context context;  // Not stored (kNone) until it is needed.
  const Option* option;       // Of the best arc,
  Span span;                  // as is this.
  uint32_t arcs;              // The best arc, which leads to the others.
};

struct Lattice {
  std::vector<Node> nodes;
  std::vector<Arc> arcs;
  uint32_t first_complete;  // This node and all after it cover the whole sentence.
};

// Recombines and prunes the hypotheses that cover the same number of words.
class Stack {
 public:
  struct Entry {
    double rank;     // The score, and the estimate for the words that are left.
    double counted;  // The rank that the cutoff was last told of.
    uint64_t lm_key;
    uint32_t arcs;
    uint32_t grid;  // Where it came from, which tells its coverage.
  };

  explicit Stack(std::vector<Arc>& arcs) : arcs_(arcs) {}

  // `beam` is the most by which a rank may be lower than the best.
  void reset(size_t limit, double beam, bool keep_losers) {
    limit_ = limit, beam_ = beam, keep_losers_ = keep_losers;
    threshold_ = -kInfinity;
    cutoff_.reset(limit);
    entries_.clear();
    index_.clear();
  }

  // A hypothesis that ranks lower than this cannot survive.
  double threshold() const { return threshold_; }

  void add(uint64_t key, Arc arc, double rank, uint64_t lm_key, uint32_t grid) {
    auto [index, is_new] = index_.insert(key);
    uint32_t added = uint32_t(arcs_.size());
    if (is_new) {
      *index = uint32_t(entries_.size());
      entries_.push_back({rank, rank, lm_key, added, grid});
      arcs_.push_back(arc);
      cutoff_.add(rank);
    } else {
      Entry& entry = entries_[*index];
      Arc& best = arcs_[entry.arcs];
      if (arc.score > best.score) {
        std::swap(arc, best);
        best.next = arc.next;
        entry.rank = rank;
        // The cutoff must count each entry once, so only a rank that it has let go is renewed.
        if (entry.counted < cutoff_.value()) cutoff_.add(entry.counted = rank);
      }
      if (keep_losers_) {
        arc.next = std::exchange(best.next, added);
        arcs_.push_back(arc);
      }
    }
    threshold_ = std::max({threshold_, rank - beam_, cutoff_.value()});
  }

  // The best entries, in order.
  const std::vector<Entry>& survivors() {
    order_.resize(entries_.size());
    auto end = order_.begin();
    for (uint32_t i = 0; i < entries_.size(); ++i) {
      *end = {entries_[i].rank, i};
      end += !(entries_[i].rank < threshold_);
    }
    sorter_.sort(order_.begin(), end);
    survivors_.resize(std::min<size_t>(end - order_.begin(), limit_));
    for (size_t i = 0; i < survivors_.size(); ++i) survivors_[i] = entries_[order_[i].number];
    return survivors_;
  }

 private:
  std::vector<Arc>& arcs_;
  std::vector<Entry> entries_, survivors_;
  std::vector<Ranked> order_;
  RankSorter sorter_;
  HashMap<uint32_t> index_;
  Cutoff cutoff_;
  size_t limit_ = 1;
  double beam_ = 0, threshold_ = 0;
  bool keep_losers_ = false;
};

}  // namespace nmtsmt::decoding
