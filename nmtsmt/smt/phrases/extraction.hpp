// The phrase pairs that agree with a word alignment (Koehn et al., 2003), with their orientations.
#pragma once

#include <climits>

#include "nmtsmt/smt/phrases/aligned_pair.hpp"

namespace nmtsmt::phrases {

enum Orientation { kMonotone, kSwap, kDiscontinuousLeft, kDiscontinuousRight, kOrientations };

struct Span {
  int first, last;
};

// Where the target word `neighbour` links to, seen from the source span. `previous` says that it
// comes before the phrase. The sentences' starts count as linked, and so do their ends.
inline Orientation orientation(const AlignedPair& pair, Span source, int neighbour, bool previous) {
  if (neighbour < 0) return source.first == 0 ? kMonotone : kDiscontinuousRight;
  if (neighbour == int(pair.target.size()))
    return source.last + 1 == int(pair.source.size()) ? kMonotone : kDiscontinuousRight;
  bool in_order = false, swapped = false, far_in_order = false, far_swapped = false;
  for (int position : pair.sources_of[neighbour]) {
    bool adjacent = position == source.first - 1 || position == source.last + 1;
    if ((position < source.first) == previous) {
      (adjacent ? in_order : far_in_order) = true;
    } else {
      (adjacent ? swapped : far_swapped) = true;
    }
  }
  if (in_order != swapped) return in_order ? kMonotone : kSwap;
  return !in_order && far_swapped && !far_in_order ? kDiscontinuousLeft : kDiscontinuousRight;
}

inline bool links_stay_inside(const AlignedPair& pair, Span source, Span target) {
  for (int i = source.first; i <= source.last; ++i) {
    const auto& links = pair.targets_of[i];
    if (!links.empty() && (links.front() < target.first || links.back() > target.last))
      return false;
  }
  return true;
}

// Calls visit(source span, target span) for each phrase pair of at most `max_length` words a side.
template <class Visit>
void for_each_phrase_pair(const AlignedPair& pair, int max_length, Visit&& visit) {
  const int sources = int(pair.source.size()), targets = int(pair.target.size());
  for (int start = 0; start < targets; ++start) {
    Span tight{INT_MAX, -1};
    for (int end = start; end < std::min(targets, start + max_length); ++end) {
      if (const auto& links = pair.sources_of[end]; !links.empty())
        tight = {std::min(tight.first, links.front()), std::max(tight.last, links.back())};
      if (tight.last < 0) continue;
      if (tight.last - tight.first >= max_length) break;
      if (!links_stay_inside(pair, tight, {start, end})) continue;
      // Unaligned source words at either edge may be taken in or left out.
      for (int first = tight.first; first >= 0 && tight.last - first < max_length; --first) {
        if (first < tight.first && !pair.targets_of[first].empty()) break;
        for (int last = tight.last; last < std::min(sources, first + max_length); ++last) {
          if (last > tight.last && !pair.targets_of[last].empty()) break;
          visit(Span{first, last}, Span{start, end});
        }
      }
    }
  }
}

}  // namespace nmtsmt::phrases
