// Improves one segment's selected output with spans of the other outputs.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "nmtsmt/selection/combine/clause_shapes.hpp"
#include "nmtsmt/selection/combine/edit_rules.hpp"
#include "nmtsmt/selection/combine/ngram_gains.hpp"
#include "nmtsmt/selection/combine/word_pairs.hpp"

namespace nmtsmt::combine {

struct Limits {
  int attested_order;  // Every n-gram up to this length must occur in some output.
  int anchor;          // How many tokens must match on either side of an edit; two more,
                       // or all up to a punctuation mark, if it changes a clause's shape.
  int content_slack;   // By how many content words an edit may change the length.
  double clash;        // The significance level at which two words clash; see WordPairs.
  double min_gain;     // What an edit must be worth.
};

// Replaces sentence[begin, end) with outputs[donor][from, to). The tokens on either side match.
struct Edit {
  int begin, end, donor, from, to;
  double gain;
};

// The positions that two sentences share, in order. Content words and runs count for more, so
// that a stray article or particle does not tie unrelated clauses together.
inline std::vector<std::pair<int, int>> align(const Sentence& a, const Sentence& b) {
  auto same = [&](int i, int k) { return a[i].word == b[k].word && a[i].guard == b[k].guard; };
  const int rows = a.size() - 1, columns = b.size() - 1;
  std::vector<int32_t> best(static_cast<size_t>(rows) * columns, 0);
  auto at = [&](int i, int k) -> int32_t& { return best[static_cast<size_t>(i) * columns + k]; };
  for (int i = 1; i < rows; ++i) {
    for (int k = 1; k < columns; ++k) {
      int32_t score = std::max(at(i - 1, k), at(i, k - 1));
      if (same(i, k)) {
        int worth = 1 + 2 * is_content(a[i]) + same(i - 1, k - 1) + same(i + 1, k + 1);
        score = std::max(score, at(i - 1, k - 1) + worth);
      }
      at(i, k) = score;
    }
  }
  std::vector<std::pair<int, int>> links{{rows, columns}};
  for (int i = rows - 1, k = columns - 1; i > 0 && k > 0;) {
    if (at(i, k) == at(i - 1, k)) {
      --i;
    } else if (at(i, k) == at(i, k - 1)) {
      --k;
    } else {
      links.emplace_back(i--, k--);
    }
  }
  links.emplace_back(0, 0);
  std::reverse(links.begin(), links.end());
  return links;
}

class Fuser {
 public:
  // Each output begins with kStart and ends with kEnd.
  Fuser(const std::vector<Sentence>& outputs, size_t base, const float* gains, Limits limits)
      : outputs_(outputs),
        limits_(limits),
        depth_(std::max(kScoredOrders, limits.attested_order)),
        ngrams_(outputs, gains, depth_),
        pairs_(outputs),
        donors_(choose_donors(outputs, gains)),
        sentence_(outputs[base]) {
    shapes_.learn(sentence_);
    for (int donor : donors_) shapes_.learn(outputs[donor]);
    collect(sentence_, added_);
    for (int32_t node : added_) ngrams_.add(node);
  }

  Sentence run() {
    for (int round = 0; round < kRounds && apply_best(propose()); ++round) {
    }
    return sentence_;
  }

 private:
  static constexpr int kRounds = 5;
  static constexpr size_t kGapsInEdit = 8;
  // A word that this share of the outputs have is surely in the source.
  static constexpr double kAgreed = 0.7;

  // The worst quarter of the outputs give nothing: their own words are mostly mistakes.
  static std::vector<int> choose_donors(const std::vector<Sentence>& outputs, const float* gains) {
    std::vector<double> worth;
    for (const Sentence& output : outputs) {
      const float* first = gains + output[1].position * kScoredOrders;
      worth.push_back(std::accumulate(first, first + (output.size() - 2) * kScoredOrders, 0.0));
    }
    std::vector<int> donors;
    for (size_t output = 0; output < outputs.size(); ++output) {
      auto better = [&](double other) { return other > worth[output]; };
      const size_t rank = std::count_if(worth.begin(), worth.end(), better);
      if (4 * rank <= 3 * outputs.size()) donors.push_back(output);
    }
    return donors;
  }

  // Every allowed edit that gains enough, best first.
  std::vector<Edit> propose() {
    std::vector<Edit> edits, gaps;
    for (int donor : donors_) {
      auto links = align(sentence_, outputs_[donor]);
      gaps.clear();
      for (size_t link = 1; link < links.size(); ++link) {
        auto [i, k] = links[link - 1];
        auto [j, l] = links[link];
        if (j > i + 1 || l > k + 1) gaps.push_back({i + 1, j, donor, k + 1, l, 0.0});
      }
      // Neighbouring differences often depend on each other, so runs of them are tried whole.
      for (size_t first = 0; first < gaps.size(); ++first) {
        for (size_t last = first; last < std::min(gaps.size(), first + kGapsInEdit); ++last) {
          Edit edit{gaps[first].begin, gaps[last].end, donor, gaps[first].from, gaps[last].to, 0.0};
          if (first > 0 && edit.begin - gaps[first - 1].end < limits_.anchor) continue;
          if (last + 1 < gaps.size() && gaps[last + 1].begin - edit.end < limits_.anchor) continue;
          if (weigh(edit, false)) edits.push_back(edit);
        }
      }
    }
    std::stable_sort(edits.begin(), edits.end(),
                     [](const Edit& a, const Edit& b) { return a.gain > b.gain; });
    return edits;
  }

  // Makes the edits that touch no better one, weighing each again. Returns whether any was made.
  bool apply_best(const std::vector<Edit>& edits) {
    std::vector<Edit> made;
    for (const Edit& edit : edits) {
      Edit moved = edit;
      bool touches = false;
      for (const Edit& other : made) {
        touches |= edit.begin <= other.end && other.begin <= edit.end;
        if (other.end >= edit.begin) continue;
        const int shift = (other.to - other.from) - (other.end - other.begin);
        moved.begin += shift;
        moved.end += shift;
      }
      if (touches) continue;
      Sentence result = edited(moved);
      if (!is_safe(moved, result) || !weigh(moved, true)) continue;
      sentence_ = std::move(result);
      made.push_back(edit);
    }
    return !made.empty();
  }

  Sentence edited(const Edit& edit) const {
    const Sentence& donor = outputs_[edit.donor];
    Sentence result = sentence_;
    // Each pair of neighbours keeps the spacing of an output that has that pair.
    result[edit.end].spacing = donor[edit.to].spacing;
    result.erase(result.begin() + edit.begin, result.begin() + edit.end);
    result.insert(result.begin() + edit.begin, &donor[edit.from], &donor[edit.to]);
    return result;
  }

  // Sets the edit's gain, and returns whether it is allowed and gains enough.
  // If so, and with `keep`, the n-gram counts become those of the edited sentence.
  bool weigh(Edit& edit, bool keep) {
    if (!exchange(edit).is_fair(limits_.content_slack)) return false;
    const Sentence& donor = outputs_[edit.donor];
    const Token* tokens = sentence_.data();
    const Token* left = tokens + std::max(0, edit.begin - depth_ + 1);
    const Token* right = tokens + std::min<int>(sentence_.size(), edit.end + depth_ - 1);
    window_.assign(left, tokens + edit.begin);
    window_.insert(window_.end(), &donor[edit.from], &donor[edit.to]);
    window_.insert(window_.end(), tokens + edit.end, right);
    if (!collect(window_, added_)) return false;
    window_.assign(left, right);
    collect(window_, removed_);

    edit.gain = 0;
    for (int32_t node : removed_) edit.gain -= ngrams_.remove(node);
    for (int32_t node : added_) edit.gain += ngrams_.add(node);
    bool good = edit.gain > limits_.min_gain &&
                std::none_of(added_.begin(), added_.end(),
                             [&](int32_t node) { return ngrams_.overused(node); });
    if (!good || !keep) {
      for (int32_t node : added_) ngrams_.remove(node);
      for (int32_t node : removed_) ngrams_.add(node);
    }
    return good;
  }

  // Lists the known n-grams of `tokens`. Returns false if one that must be attested is not.
  bool collect(const Sentence& tokens, std::vector<int32_t>& nodes) const {
    nodes.clear();
    for (size_t start = 0; start < tokens.size(); ++start) {
      int32_t node = NgramGains::kRoot;
      for (int order = 1; order <= depth_ && start + order <= tokens.size(); ++order) {
        node = ngrams_.child(node, tokens[start + order - 1].word);
        if (node == NgramGains::kAbsent) {
          if (order <= limits_.attested_order) return false;
          break;
        }
        nodes.push_back(node);
      }
    }
    return true;
  }

  Exchange exchange(const Edit& edit) const {
    const Sentence& donor = outputs_[edit.donor];
    return {sentence_, {sentence_, edit.begin, edit.end}, donor, {donor, edit.from, edit.to}};
  }

  // The slower safeguards, for the few edits that gain enough.
  bool is_safe(const Edit& edit, const Sentence& result) const {
    auto agreed = [&](const Token& token) {
      return ngrams_.users(token.word) >= kAgreed * outputs_.size();
    };
    const Exchange change = exchange(edit);
    if (!change.suits(result) || change.drops(result, agreed)) return false;
    if (ClauseShapes::of(result) != ClauseShapes::of(sentence_) &&
        !(is_anchored(edit, limits_.anchor + 2) && shapes_.has_all_of(result))) {
      return false;
    }
    return !pairs_.clash(sentence_, result, limits_.clash);
  }

  // Whether the donor has the same words on either side, this far or to the clause's end.
  bool is_anchored(const Edit& edit, int reach) const {
    auto agrees = [&](const Token* ours, const Token* theirs, int step) {
      for (int seen = 0; seen < reach; ++seen, ours += step, theirs += step) {
        if (ours->word != theirs->word) return false;
        if (!is_word(*ours)) break;
      }
      return true;
    };
    const Sentence& donor = outputs_[edit.donor];
    return agrees(&sentence_[edit.begin - 1], &donor[edit.from - 1], -1) &&
           agrees(&sentence_[edit.end], &donor[edit.to], 1);
  }

  const std::vector<Sentence>& outputs_;
  const Limits limits_;
  const int depth_;
  NgramGains ngrams_;
  const WordPairs pairs_;
  const std::vector<int> donors_;
  ClauseShapes shapes_;
  Sentence sentence_, window_;
  std::vector<int32_t> added_, removed_;
};

}  // namespace nmtsmt::combine
