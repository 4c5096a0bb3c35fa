// Phrase training in two sorts: occurrences by target phrase, then scored pairs by source phrase.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>

#include <optional>

#include "nmtsmt/smt/phrases/hierarchy.hpp"
#include "nmtsmt/smt/phrases/table_lines.hpp"

namespace nb = nanobind;

namespace nmtsmt::phrases {

class PhraseTrainer {
 public:
  PhraseTrainer(int max_length, size_t buffer_bytes, size_t threads, nb::bytes folder)
      : max_length_(max_length),
        threads_(threads),
        occurrences_({buffer_bytes / 2, threads, folder.c_str()}),
        scored_({buffer_bytes / 2, threads, folder.c_str()}) {
    if (max_length > kLongestPhrase) throw std::invalid_argument("phrases cannot be that long");
  }

  // Before the first pair. Otherwise orientations are word-based.
  void use_hierarchical_orientations() { hierarchy_.emplace(); }

  void add_count_scores() { count_scores_ = true; }

  // A pair without links says nothing about its words, not even that they go untranslated.
  void add_pair(std::string_view source, std::string_view target, std::string_view links) {
    pair_.source.clear();
    pair_.target.clear();
    words_.append_line(source, pair_.source);
    words_.append_line(target, pair_.target);
    if (!pair_.set_links(links)) return;
    lexicon_.count(pair_, words_.size());
    if (hierarchy_) hierarchy_->set_pair(pair_);
    for_each_phrase_pair(pair_, max_length_, [&](Span source_span, Span target_span) {
      auto seen_from = [&](int neighbour, bool previous) {
        return hierarchy_ ? hierarchy_->orientation(source_span, neighbour, previous)
                          : orientation(pair_, source_span, neighbour, previous);
      };
      encode_occurrence(record_, pair_, source_span, target_span,
                        seen_from(target_span.first - 1, true),
                        seen_from(target_span.last + 1, false));
      occurrences_.add(record_);
    });
  }

  // Returns the number of distinct phrase pairs.
  size_t score() {
    lexicon_.normalize();
    order_.emplace(words_);
    size_t pairs = 0;
    counting::transform_blocks(
        occurrences_.finish(), threads_,
        [](std::string_view record) { return take_through(record, kNoWord); },
        [this](const Block& block) { return score_pairs(block, lexicon_, order_->ranks); },
        [&](Block block) {
          for (size_t i = 0; i < block.size(); ++i) scored_.add(block[i]);
          pairs += block.size();
        });
    return pairs;
  }

  void write_lexicon(bool predict_target, const nb::callable& write) const {
    lexicon_.write(words_, predict_target ? kTarget : kSource, write);
  }

  void write_tables(const nb::callable& write_phrases, const nb::callable& write_reordering) {
    const WordOrder& order = order_.value();
    counting::transform_blocks(
        scored_.finish(), threads_,
        [&](std::string_view record) { return order.take_phrase(record); },
        [&](const Block& block) { return format_tables(block, order, count_scores_); },
        [&](TableLines lines) {
          counting::send(write_phrases, lines.phrases, lines.count);
          counting::send(write_reordering, lines.reordering);
        });
  }

  size_t spills() const { return occurrences_.spills() + scored_.spills(); }

 private:
  int max_length_;
  size_t threads_;
  bool count_scores_ = false;
  counting::Words words_{"|||"};  // Both languages'. The first is kNoWord.
  Lexicon lexicon_;
  std::optional<WordOrder> order_;
  ExternalSorter occurrences_, scored_;
  AlignedPair pair_;
  std::optional<Hierarchy> hierarchy_;
  Bytes record_;
};

}  // namespace nmtsmt::phrases

NB_MODULE(_phrases, module) {
  using nmtsmt::phrases::PhraseTrainer;
  using NoGil = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<PhraseTrainer>(module, "PhraseTrainer")
      .def(nb::init<int, size_t, size_t, nb::bytes>())
      .def("use_hierarchical_orientations", &PhraseTrainer::use_hierarchical_orientations)
      .def("add_count_scores", &PhraseTrainer::add_count_scores)
      .def("add_pair", &PhraseTrainer::add_pair, NoGil())
      .def("score", &PhraseTrainer::score, NoGil())
      .def("write_lexicon", &PhraseTrainer::write_lexicon, NoGil())
      .def("write_tables", &PhraseTrainer::write_tables, NoGil())
      .def_prop_ro("spills", &PhraseTrainer::spills);
}
