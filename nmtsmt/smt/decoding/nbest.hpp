// The best paths through a lattice, found lazily (Huang and Chiang, 2005).
#pragma once

#include <deque>

#include "nmtsmt/smt/decoding/cancellation.hpp"
#include "nmtsmt/smt/decoding/lattice.hpp"

namespace nmtsmt::decoding {

enum class Distinct {
  kNo,      // Every path counts, so a string may come many times.
  kFilter,  // The distinct strings among the best 20 n paths, as Moses gives them.
  kSearch,  // The best n distinct strings: each node keeps one path per string.
};

struct Translations {
  std::vector<std::string> texts;
  std::vector<double> features;  // A row per text.
  std::vector<double> totals;
};

class PathFinder {
 public:
  explicit PathFinder(const Model& model) : model_(model), history_(model) {}

  Translations best(Lattice& lattice, size_t count, Distinct distinct,
                    const Cancellation& cancellation) {
    lattice_ = &lattice;
    one_per_string_ = distinct == Distinct::kSearch;
    uint32_t goal = add_goal();
    rankings_.clear();
    ranking_of_.assign(lattice.nodes.size(), nullptr);
    ranking(0).found.push_back({lattice.nodes[0].score, 0, kNone, 0});
    seen_.clear();

    Translations translations;
    size_t most_paths = distinct == Distinct::kFilter ? kPathsPerEntry * count : count;
    for (uint32_t rank = 0; rank < most_paths && translations.texts.size() < count; ++rank) {
      cancellation.check();
      const Path* path = find(goal, rank);
      if (!path) break;
      if (distinct != Distinct::kFilter || is_new_string(goal, *path)) write(*path, translations);
    }
    return translations;
  }

 private:
  static constexpr size_t kPathsPerEntry = 20;

  // An arc, after the path of this rank among those to the arc's previous node.
  struct Path {
    double score;
    uint64_t text_hash;
    uint32_t arc, rank;
    bool operator<(const Path& other) const {
      return score != other.score ? score < other.score : arc > other.arc;
    }
  };
  struct Ranking {
    std::vector<Path> found, queue;
    Path popped{0, 0, kNone, 0};  // Its successor is not in the queue yet.
  };

  // Adds a node that every complete hypothesis leads to.
  uint32_t add_goal() {
    auto& nodes = lattice_->nodes;
    uint32_t goal = uint32_t(nodes.size()), first = uint32_t(lattice_->arcs.size());
    for (uint32_t node = lattice_->first_complete; node < goal; ++node) {
      uint32_t next = node + 1 < goal ? uint32_t(lattice_->arcs.size() + 1) : kNone;
      lattice_->arcs.push_back({nodes[node].score, nodes[0].option, Span(), node, next});
    }
    nodes.push_back({0, {}, nullptr, Span(), first});
    return goal;
  }

  Ranking& ranking(uint32_t node) {
    if (!ranking_of_[node]) {
      Ranking& ranking = *(ranking_of_[node] = &rankings_.emplace_back());
      for (uint32_t arc = lattice_->nodes[node].arcs; arc != kNone; arc = lattice_->arcs[arc].next)
        ranking.queue.push_back({lattice_->arcs[arc].score, 0, arc, 0});
      std::make_heap(ranking.queue.begin(), ranking.queue.end());
    }
    return *ranking_of_[node];
  }

  // The path of this rank to `node`, or null. It is valid until the next call.
  const Path* find(uint32_t node, uint32_t rank) {
    Ranking& paths = ranking(node);
    while (paths.found.size() <= rank) {
      if (uint32_t number = std::exchange(paths.popped.arc, kNone); number != kNone) {
        const Arc& arc = lattice_->arcs[number];
        if (const Path* before = find(arc.previous, paths.popped.rank + 1)) {
          double loss = lattice_->nodes[arc.previous].score - before->score;
          paths.queue.push_back({arc.score - loss, 0, number, paths.popped.rank + 1});
          std::push_heap(paths.queue.begin(), paths.queue.end());
        }
      }
      if (paths.queue.empty()) return nullptr;
      std::pop_heap(paths.queue.begin(), paths.queue.end());
      Path path = paths.popped = paths.queue.back();
      paths.queue.pop_back();
      const Arc& arc = lattice_->arcs[path.arc];
      path.text_hash = find(arc.previous, path.rank)->text_hash;
      for (uint32_t i = 0; i < arc.option->length; ++i)
        path.text_hash = extend_hash(path.text_hash, arc.option->words[i]);
      if (!one_per_string_ || is_new_string(node, path)) paths.found.push_back(path);
    }
    return &paths.found[rank];
  }

  bool is_new_string(uint32_t node, const Path& path) {
    return seen_.insert(extend_hash(path.text_hash, node)).second;
  }

  void write(Path path, Translations& out) {
    out.totals.push_back(path.score);
    steps_.clear();
    // From the goal's arc, which has no words, back to the start.
    for (; path.arc != kNone; path = ranking(steps_.back()->previous).found[path.rank])
      steps_.push_back(&lattice_->arcs[path.arc]);

    out.features.resize(out.features.size() + model_.width());
    double* features = &out.features[out.features.size() - model_.width()];
    std::string& text = out.texts.emplace_back();
    words_.clear();
    const Arc* previous = steps_[0];
    for (size_t i = steps_.size() - 1; i > 0; previous = steps_[i--]) {
      const Option& option = *steps_[i]->option;
      model_.add_features(*previous->option, previous->span, option, steps_[i]->span, features);
      words_.insert(words_.end(), option.words, option.words + option.length);
      if (!text.empty() && option.length > 0) text.push_back(' ');
      text.append(option.text);
    }
    model_.add_lm_features(words_, features);
    if (!model_.has_history()) return;
    history_.begin();
    for (uint32_t i = uint32_t(steps_.size() - 1), past = 0; i > 0; --i)
      past = history_.store(past, *steps_[i]->option, steps_[i]->span, features);
  }

  const Model& model_;
  History history_;
  Lattice* lattice_ = nullptr;
  bool one_per_string_ = false;
  std::deque<Ranking> rankings_;
  std::vector<Ranking*> ranking_of_;
  HashMap<bool> seen_;
  std::vector<const Arc*> steps_;
  std::vector<uint64_t> words_;
};

}  // namespace nmtsmt::decoding
