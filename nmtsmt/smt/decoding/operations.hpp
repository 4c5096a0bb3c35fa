// The operation sequence model's view of a derivation (Durrani et al., 2011 and 2013), with the
// names that Moses gives to the operations.
#pragma once

#include <numeric>
#include <string>

#include "nmtsmt/smt/decoding/containers.hpp"
#include "nmtsmt/smt/decoding/links.hpp"

namespace nmtsmt::decoding {

// An operation that generates words. A phrase pair has the same ones wherever it is used.
struct Operation {
  enum Kind : uint32_t { kTranslate, kContinue, kSourceOnly, kTargetOnly };

  uint64_t token;
  uint32_t position;  // Of its source word, within the phrase.
  Kind kind;
};

// As the target of a pair, this stands for an unknown word that is copied.
constexpr std::string_view kCopyOperation = "_TRANS_SLF_";

// Lists a pair's operations in the order of the target. Words that links connect form one cept.
class OperationLister {
 public:
  const std::vector<Operation>& list(Words source, Words target, const std::vector<Link>& links) {
    find_cepts(source.size, target.size, links);
    operations_.clear();
    add_unaligned(source, 0);
    for (uint32_t t = 0; t < target.size; ++t) {
      if (!aligned_[t]) {
        add("_DEL_", target[t], 0, Operation::kTargetOnly);
      } else if (cepts_[t] == t) {
        add_cept(source, target, t);
      }
    }
    return operations_;
  }

 private:
  // Target words are numbered first, then source words. A cept has its first word's number.
  void find_cepts(uint32_t sources, uint32_t targets, const std::vector<Link>& links) {
    targets_ = targets;
    cepts_.resize(sources + targets);
    std::iota(cepts_.begin(), cepts_.end(), 0);
    aligned_.assign(cepts_.size(), false);
    for (Link link : links) {
      aligned_[link.target] = aligned_[targets + link.source] = true;
      uint32_t one = cepts_[link.target], other = cepts_[targets + link.source];
      std::replace(cepts_.begin(), cepts_.end(), std::max(one, other), std::min(one, other));
    }
  }

  void add_cept(Words source, Words target, uint32_t cept) {
    name_.clear();
    append_members(target, 0, cept);
    bool copied = name_ == kCopyOperation;
    append_members(source, targets_, cept, "_TO_");
    bool first = true;
    for (uint32_t s = 0; s < source.size; ++s) {
      if (cepts_[targets_ + s] != cept) continue;
      if (!std::exchange(first, false)) {
        add("_CONT_CEPT_", "", s, Operation::kContinue);
      } else if (copied) {
        add(kCopyOperation, "", s, Operation::kTranslate);
      } else {
        add("_TRANS_", name_, s, Operation::kTranslate);
      }
      add_unaligned(source, s + 1);
    }
  }

  void append_members(Words side, uint32_t offset, uint32_t cept, std::string_view before = "") {
    for (uint32_t i = 0; i < side.size; ++i)
      if (cepts_[offset + i] == cept) name_.append(std::exchange(before, "^_^")).append(side[i]);
  }

  void add_unaligned(Words source, uint32_t from) {
    for (uint32_t s = from; s < source.size && !aligned_[targets_ + s]; ++s)
      add("_INS_", source[s], s, Operation::kSourceOnly);
  }

  void add(std::string_view prefix, std::string_view rest, uint32_t at, Operation::Kind kind) {
    operations_.push_back({hash_word(token_.assign(prefix).append(rest)), at, kind});
  }

  uint32_t targets_ = 0;
  std::vector<uint32_t> cepts_;
  std::vector<bool> aligned_;
  std::string name_, token_;
  std::vector<Operation> operations_;
};

// Goes through the source as a phrase's operations ask, and adds the gaps and jumps between them.
class OperationWalk {
 public:
  // The features that follow the model's probability, in Moses' order.
  enum Count { kGapWidth, kGaps, kOpenGaps, kDeletions, kCounts };
  static constexpr Span kEverything{0, std::numeric_limits<uint16_t>::max()};

  std::vector<Span> free;  // The runs of words not yet generated. The last has no end.
  int cursor = 0;          // The position after the word that was generated last.
  std::vector<uint64_t> tokens;
  int counts[kCounts] = {};

  void start(const Span* runs, size_t count, int at) {
    free.assign(runs, runs + count);
    cursor = at;
    tokens.clear();
    std::fill_n(counts, kCounts, 0);
  }

  void apply(const Operation& operation, int phrase_start) {
    if (operation.kind != Operation::kTargetOnly) {
      int position = phrase_start + int(operation.position);
      if (position != cursor) move_to(position);
      if (operation.kind != Operation::kContinue) counts[kGapWidth] += position - free[0].start;
      counts[kDeletions] += operation.kind == Operation::kSourceOnly;
      cover({uint16_t(position), uint16_t(cursor = position + 1)});
      // The run at the cursor becomes a gap only when the cursor leaves it.
      counts[kOpenGaps] += int(free.size()) - 1 - (cursor < frontier() && is_free(cursor));
    }
    tokens.push_back(operation.token);
  }

  void cover(Span span) {
    auto run = free.begin() + run_from(span.start);
    if (run->start == span.start) {
      if ((run->start = span.end) == run->end) free.erase(run);
    } else if (Span after{span.end, std::exchange(run->end, span.start)}; after.size() > 0) {
      free.insert(run + 1, after);
    }
  }

  bool is_free(int position) const { return free[run_from(position)].start <= position; }

 private:
  int frontier() const { return free.back().start; }

  // The first run that ends after `position`.
  size_t run_from(int position) const {
    size_t run = 0;
    while (free[run].end <= position) ++run;
    return run;
  }

  void move_to(int position) {
    bool opened = false;
    auto insert_gap = [&] { tokens.push_back(insert_gap_), opened = true; };
    int at = cursor;
    if (at < frontier()) {
      if (is_free(at)) insert_gap();
      if (at < position) tokens.push_back(jump_forward_), at = frontier();
    }
    if (position < at) {
      size_t run = run_from(position);
      tokens.push_back(jump_back(free.size() - 1 - run));
      at = free[run].start;
    }
    if (at < position) insert_gap();
    counts[kGaps] += opened;
  }

  // The jump to the open gap with this number, from the right.
  uint64_t jump_back(size_t gaps) {
    while (jumps_back_.size() <= gaps)
      jumps_back_.push_back(hash_word("_JMP_BCK_" + std::to_string(jumps_back_.size())));
    return jumps_back_[gaps];
  }

  uint64_t insert_gap_ = hash_word("_INS_GAP_"), jump_forward_ = hash_word("_JMP_FWD_");
  std::vector<uint64_t> jumps_back_;
};

}  // namespace nmtsmt::decoding
