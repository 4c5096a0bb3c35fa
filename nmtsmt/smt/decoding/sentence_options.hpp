// One sentence's options by source span, and the estimated score of translating any span.
#pragma once

#include "nmtsmt/smt/decoding/options.hpp"

namespace nmtsmt::decoding {

class SentenceOptions {
 public:
  // `longest` limits the tables' source phrases, and not the marked spans.
  void collect(std::string_view sentence, const Markup& markup, size_t longest,
               OptionCache& cache) {
    tokens_.clear();
    for (std::string_view token; !(token = take_token(sentence)).empty();)
      if (tokens_.size() < kMaxWords) tokens_.push_back(token);
    length_ = int(tokens_.size()), longest_ = int(longest);
    for (const Mark& mark : markup.marks) longest_ = std::max(longest_, mark.span.size());
    tangled_ = markup.is_tangled();
    lists_.assign(tokens_.size() * longest_, nullptr);
    future_.assign((tokens_.size() + 1) * (tokens_.size() + 1), 0);
    for (int start = length_; start-- > 0;) {
      float* row = &future_[start * (length_ + 1)];
      std::fill(row + start + 1, row + length_ + 1, -float(kInfinity));
      uint64_t source = 0;
      for (int end = start + 1; end <= std::min(length_, start + longest_); ++end) {
        source = extend_hash(source, hash_word(tokens_[end - 1]));
        Words words{&tokens_[start], uint32_t(end - start)};
        const OptionList* list = words.size <= longest ? cache.find(source, words) : nullptr;
        if (!markup.marks.empty())
          list = apply_marks(markup, {uint16_t(start), uint16_t(end)}, source, list, cache);
        if (!list) continue;
        lists_[start * longest_ + end - start - 1] = list;
        for (int last = end; last <= length_; ++last)
          row[last] = std::max(row[last], list->options[0].estimate + future(end, last));
      }
    }
  }

  int length() const { return length_; }
  int longest() const { return longest_; }
  const OptionList* at(int start, int end) const {
    return lists_[start * longest_ + end - start - 1];
  }
  float future(int start, int end) const { return future_[start * (length_ + 1) + end]; }

 private:
  // The span's own marks, and those of the tables' options that the markup allows.
  const OptionList* apply_marks(const Markup& markup, Span span, uint64_t source,
                                const OptionList* list, OptionCache& cache) {
    auto& marks = markup.marks;
    auto [first, end] = std::equal_range(marks.begin(), marks.end(), Mark{span, {}, 0}, Mark::before);
    auto touches = [&](const Mark& mark) { return overlap(mark.span, span); };
    if (first == end && (!list || markup.mode == MarkMode::kInclusive ||
                         std::none_of(marks.begin(), marks.end(), touches)))
      return list;

    Words words{&tokens_[span.start], uint32_t(span.size())};
    cache.start_list();
    for (auto mark = first; mark != end; ++mark) cache.add_mark(*mark, source, words);
    if (list && !list->copied && markup.mode != MarkMode::kExclusive)
      for (const Option* option = list->options; option < list->options + list->size; ++option)
        if (markup.mode == MarkMode::kInclusive || keeps_marks(marks, span, *option))
          cache.add_option(*option);
    // Marks that overlap may leave no other way to cover a word than to copy it.
    return cache.finish_list(words, tangled_);
  }

  // Whether the option holds every marked span that it touches, and one of its translations.
  bool keeps_marks(const std::vector<Mark>& marks, Span span, const Option& option) {
    const uint64_t *begin = option.words, *end = begin + option.length;
    bool found = false;
    for (size_t i = 0; i < marks.size(); ++i) {
      if (!overlap(marks[i].span, span)) continue;
      if (marks[i].span.start < span.start || marks[i].span.end > span.end) return false;
      hash_tokens(marks[i].text, wanted_);
      found |= std::search(begin, end, wanted_.begin(), wanted_.end()) != end;
      bool is_last = i + 1 == marks.size() || Mark::before(marks[i], marks[i + 1]);
      if (is_last && !std::exchange(found, false)) return false;
    }
    return true;
  }

  int length_ = 0, longest_ = 0;
  bool tangled_ = false;
  std::vector<std::string_view> tokens_;
  std::vector<const OptionList*> lists_;
  std::vector<float> future_;
  std::vector<uint64_t> wanted_;
};

}  // namespace nmtsmt::decoding
