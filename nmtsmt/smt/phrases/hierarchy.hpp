// Hierarchical orientations (Galley and Manning, 2008): a phrase's neighbour is a block, which is
// a phrase pair of any length. The rules are those of Moses' extract, so the tables are Moses' too.
#pragma once

#include <array>

#include "nmtsmt/smt/phrases/extraction.hpp"
#include "nmtsmt/smt/phrases/lexicon.hpp"

namespace nmtsmt::phrases {

class Hierarchy {
 public:
  // The pair must outlive the calls of `orientation`.
  void set_pair(const AlignedPair& pair) {
    pair_ = &pair;
    links_before_.assign(1, 0);
    for (const auto& links : pair.targets_of)
      links_before_.push_back(links_before_.back() + links.size());
    for (Edges& edges : recent_) edges.target = -1;
  }

  // As the word-based `orientation`. On either side of the phrase, Moses looks at the blocks that
  // end at the target word `neighbour`.
  Orientation orientation(Span source, int neighbour, bool previous) {
    Orientation by_word = phrases::orientation(*pair_, source, neighbour, previous);
    if (by_word == kMonotone || neighbour < 0 || neighbour == int(pair_->target.size()))
      return by_word;
    const Edges& edges = edges_at(neighbour);
    bool left = source.first > 0 && edges.ends[source.first - 1];
    bool right = source.last + 1 < int(pair_->source.size()) && edges.starts[source.last + 1];
    if (previous ? left : right) return kMonotone;
    if (by_word == kSwap || (previous ? right : left)) return kSwap;
    bool far_left = edges.first_end < source.first - 1;
    bool far_right = edges.last_start > source.last + 1;
    if (previous ? far_left : far_right) return kDiscontinuousRight;
    return far_left || far_right ? kDiscontinuousLeft : kDiscontinuousRight;
  }

 private:
  // Where in the source the blocks start and end whose last target word is `target`.
  struct Edges {
    int target = -1;
    std::vector<char> starts, ends;
    int first_end, last_start;  // As in Moses, `last_start` leaves out the sentence's last word.
  };

  const Edges& edges_at(int target) {
    Edges& edges = recent_[target % recent_.size()];
    if (edges.target != target) find_edges(edges, target);
    return edges;
  }

  void find_edges(Edges& edges, int target) const {
    const int sources = int(pair_->source.size());
    edges.target = target;
    edges.starts.assign(sources, false);
    edges.ends.assign(sources, false);
    edges.first_end = INT_MAX;
    edges.last_start = -1;
    Span tight{INT_MAX, -1};
    size_t links_inside = 0;
    for (int start = target; start >= 0; --start) {
      const auto& links = pair_->sources_of[start];
      if (links.empty()) continue;
      tight = {std::min(tight.first, links.front()), std::max(tight.last, links.back())};
      links_inside += links.size();
      if (links_inside != links_before_[tight.last + 1] - links_before_[tight.first]) continue;
      // A block may take in the unaligned source words at its edges.
      for (int i = tight.first; i >= 0 && !edges.starts[i]; --i) {
        if (i < tight.first && !pair_->targets_of[i].empty()) break;
        edges.starts[i] = true;
        if (i + 1 < sources) edges.last_start = std::max(edges.last_start, i);
      }
      for (int i = tight.last; i < sources && !edges.ends[i]; ++i) {
        if (i > tight.last && !pair_->targets_of[i].empty()) break;
        edges.ends[i] = true;
      }
      edges.first_end = std::min(edges.first_end, tight.last);
    }
  }

  const AlignedPair* pair_ = nullptr;
  std::vector<size_t> links_before_;  // By source position.
  // Extraction moves along the target, and asks only about the words in and beside one phrase.
  std::array<Edges, kLongestPhrase + 2> recent_;
};

}  // namespace nmtsmt::phrases
