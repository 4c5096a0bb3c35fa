// Soft forced decoding: the best derivation of a given translation.
//
// Besides using the tables, a derivation may insert a target word, drop a source word or copy an
// unknown one, so there always is one. The search goes through the target from left to right, with
// a stack per position. The language models play no part in it, as the words are fixed.
//
// History sees the pair without its inserted and dropped words, as a dropped word would otherwise
// be a gap that stays open. During the search, only words without any match are known to be dropped.
#pragma once

#include "nmtsmt/smt/decoding/cancellation.hpp"
#include "nmtsmt/smt/decoding/matches.hpp"

namespace nmtsmt::decoding {

struct ForcedSettings {
  size_t stack_size;
  double insertion, drop, copy;  // What each takes from the score.
};

class ForcedSearch {
 public:
  // The columns after the model's own.
  enum Count { kInserted, kDropped, kCopied, kCounts };

  ForcedSearch(const Model& model, ForcedSettings settings, const Cancellation& cancellation)
      : model_(model), settings_(settings), cancellation_(cancellation), matches_(model),
        has_history_(model.has_history()), history_(model) {}

  void set_source(std::string_view source) { source_words_ = matches_.reset(source); }

  // Adds the derivation's feature values and counts to `out`.
  void force(std::string_view target, double* out) {
    hash_tokens(target, words_);
    size_t length = std::min(words_.size(), kMaxWords);
    collect_steps(length);
    coverages_.reset(last_chance_.size());
    if (has_history_) begin_history([this](int word) { return last_chance_[word] >= 0; });
    hypotheses_.assign(1, {0, 0, &start_, kNone, 0, 0, false});
    stack_starts_.assign({0, 1});
    for (size_t position = 1; position <= length; ++position)
      has_history_ ? fill<true>(position) : fill<false>(position);
    write(stack_starts_[length], out);
  }

 private:
  // A match whose target words end at the position being filled.
  struct Step {
    const Match* match;
    uint32_t from;
  };
  struct Hypothesis {
    // The score so far. A source word counts as dropped once no later target word can cover it.
    double rank;
    uint64_t key;
    const Match* last;  // The latest match, which insertions leave as it is.
    uint32_t previous, coverage, past;
    bool inserted;
  };

  // Starts History on the source words that `keeps` accepts.
  template <class Keeps>
  void begin_history(Keeps&& keeps) {
    history_.begin();
    kept_before_.assign(1, 0);
    for (int word = 0; word < int(last_chance_.size()); ++word)
      kept_before_.push_back(uint16_t(kept_before_.back() + keeps(word)));
  }

  Span among_kept(Span span) const { return {kept_before_[span.start], kept_before_[span.end]}; }

  void collect_steps(size_t length) {
    steps_.resize(std::max(steps_.size(), length + 1));
    for (size_t end = 0; end <= length; ++end) steps_[end].clear();
    last_chance_.assign(std::min(source_words_, kMaxWords), -1);
    size_t longest = model_.longest_target();
    for (uint32_t from = 0; from < length; ++from) {
      cancellation_.check();
      uint64_t hash = 0;
      for (size_t end = from + 1; end <= std::min(length, from + longest); ++end) {
        hash = extend_hash(hash, words_[end - 1]);
        for (const Match& match : matches_.find(hash)) {
          steps_[end].push_back({&match, from});
          std::fill_n(&last_chance_[match.source.start], match.source.size(), int(from));
        }
      }
    }
  }

  template <bool kHistory>
  [[gnu::flatten, gnu::noinline]] void fill(size_t position) {
    cancellation_.check();
    candidates_.clear();
    index_.clear();
    cutoff_.reset(settings_.stack_size);
    charge_drops(position);
    const double distortion = model_.weights[model_.distortion_column];
    for (const Step& step : steps_[position]) {
      const Match& match = *step.match;
      const Span span = match.source;
      double gain = match.phrase->score - (match.copied ? settings_.copy : 0);
      // A match that began earlier still covers words that have since been charged as dropped.
      for (int i = span.start; i < span.end; ++i)
        if (last_chance_[i] < int(position)) gain += settings_.drop;
      for (uint32_t i = stack_starts_[step.from]; i < stack_starts_[step.from + 1]; ++i) {
        const Hypothesis& before = hypotheses_[i];
        Orientation way = orientation(before.last->source, span);
        double added = gain + match.phrase->enter[way] + before.last->phrase->leave[way] -
                       distortion * jump(before.last->source, span);
        double rank = before.rank + added;
        if (!kHistory && rank <= cutoff_.value()) continue;
        if (coverages_.next(before.coverage, true, span.start, span.end) < span.end) continue;
        if (kHistory && rank + history_.ceiling(before.past, *match.phrase, among_kept(span)) <
                            cutoff_.value())
          continue;
        uint64_t key = extend_hash(coverages_.hash_with(before.coverage, span),
                                   match.phrase->leave_key + (uint32_t(span.start) << 16) + span.end);
        if constexpr (kHistory) {
          History::Step more = history_.score(before.past, *match.phrase, among_kept(span));
          rank += more.score, key ^= more.key;
        }
        add({rank, key, &match, i, before.coverage, before.past, false});
      }
    }
    double insertion = settings_.insertion + model_.weights[model_.word_column];
    for (uint32_t i = stack_starts_[position - 1]; i < stack_starts_[position]; ++i) {
      const Hypothesis& before = hypotheses_[i];
      add({before.rank - insertion, before.key, before.last, i, before.coverage, before.past, true});
    }
    keep_survivors();
  }

  // Charges the hypotheses that can still be extended for the words whose last chance just passed.
  void charge_drops(size_t position) {
    uint32_t first = stack_starts_[position - std::min(position, model_.longest_target())];
    const double charges[] = {settings_.drop, 0};
    for (int word = 0; word < int(last_chance_.size()); ++word) {
      if (last_chance_[word] != int(position) - 1) continue;
      for (auto entry = hypotheses_.begin() + first; entry != hypotheses_.end(); ++entry)
        entry->rank -= charges[coverages_.has(entry->coverage, word)];
    }
  }

  void add(const Hypothesis& hypothesis) {
    if (hypothesis.rank <= cutoff_.value()) return;
    auto [index, is_new] = index_.insert(hypothesis.key);
    if (is_new) {
      *index = uint32_t(candidates_.size());
      candidates_.push_back(hypothesis);
      cutoff_.add(hypothesis.rank);
    } else if (hypothesis.rank > candidates_[*index].rank) {
      candidates_[*index] = hypothesis;
    }
  }

  [[gnu::noinline]] void keep_survivors() {
    auto too_low = [this](const Hypothesis& entry) { return entry.rank < cutoff_.value(); };
    candidates_.erase(std::remove_if(candidates_.begin(), candidates_.end(), too_low),
                      candidates_.end());
    std::sort(candidates_.begin(), candidates_.end(), [](auto& a, auto& b) {
      return a.rank != b.rank ? a.rank > b.rank : a.key < b.key;
    });
    candidates_.resize(std::min(candidates_.size(), settings_.stack_size));
    for (Hypothesis& kept : candidates_) {
      if (!kept.inserted) kept.coverage = coverages_.add(kept.coverage, kept.last->source);
      if (!kept.inserted && has_history_)
        kept.past = history_.store(kept.past, *kept.last->phrase, among_kept(kept.last->source));
      hypotheses_.push_back(kept);
    }
    stack_starts_.push_back(uint32_t(hypotheses_.size()));
  }

  void write(uint32_t best, double* out) {
    double* counts = out + model_.width();
    counts[kInserted] = double(words_.size() - std::min(words_.size(), kMaxWords));
    counts[kDropped] = double(source_words_);
    for (uint32_t i = best; i != 0; i = hypotheses_[i].previous) {
      if (hypotheses_[i].inserted) {
        ++counts[kInserted];
        continue;
      }
      const Match &match = *hypotheses_[i].last, &before = *hypotheses_[hypotheses_[i].previous].last;
      model_.add_features(*before.phrase, before.source, *match.phrase, match.source, out);
      counts[kDropped] -= match.source.size();
      counts[kCopied] += match.copied;
    }
    out[model_.word_column] -= counts[kInserted];
    model_.add_lm_features(words_, out);
    if (has_history_) write_history(best, out);
  }

  void write_history(uint32_t best, double* out) {
    begin_history([&](int word) { return coverages_.has(hypotheses_[best].coverage, word); });
    std::vector<const Match*> used;
    for (uint32_t i = best; i != 0; i = hypotheses_[i].previous)
      if (!hypotheses_[i].inserted) used.push_back(hypotheses_[i].last);
    uint32_t past = 0;
    for (auto match = used.rbegin(); match != used.rend(); ++match)
      past = history_.store(past, *(*match)->phrase, among_kept((*match)->source), out);
  }

  const Model& model_;
  const ForcedSettings settings_;
  const Cancellation& cancellation_;
  const Phrase nothing_;
  const Match start_{&nothing_, Span(), false};
  Matches matches_;
  const bool has_history_;
  History history_;
  std::vector<uint16_t> kept_before_;  // For each source position, how many words History sees.
  size_t source_words_ = 0;
  std::vector<uint64_t> words_;
  std::vector<std::vector<Step>> steps_;
  std::vector<int> last_chance_;  // The last target position from which a source word is matched.
  Coverages coverages_;
  std::vector<Hypothesis> hypotheses_, candidates_;
  std::vector<uint32_t> stack_starts_;
  HashMap<uint32_t> index_;
  Cutoff cutoff_;
};

}  // namespace nmtsmt::decoding
