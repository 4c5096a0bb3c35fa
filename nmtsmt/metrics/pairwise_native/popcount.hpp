// Counts the bits that one text shares with each of a block of texts.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace nmtsmt::pairwise {

// Bit sets are stored in blocks of kLanes texts, word by word, so that a vector holds the same
// word of several texts and no sum runs across lanes. `own` points at one lane of such a block.
constexpr size_t kLanes = 16;

struct PortableCount {
  static void block(const uint32_t* own, const uint32_t* others, size_t words, int32_t* counts) {
    int32_t sums[kLanes] = {};
    for (size_t word = 0; word < words; ++word) {
      // Unrolled, this loop would no longer be turned into vector instructions.
#pragma GCC unroll 1
      for (size_t lane = 0; lane < kLanes; ++lane) {
        sums[lane] += __builtin_popcount(own[word * kLanes] & others[word * kLanes + lane]);
      }
    }
    std::copy(sums, sums + kLanes, counts);
  }
};

#if defined(__x86_64__)
// AVX2 has no popcount: look each half byte up in a table.
struct Avx2Count {
  [[gnu::target("avx2")]] static void block(const uint32_t* own, const uint32_t* others,
                                            size_t words, int32_t* counts) {
    constexpr size_t kWordsPerByteSum = 31;  // 31 * 8 bits still fit in a byte
    const __m256i table = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i nibble = _mm256_set1_epi8(0x0f);
    for (size_t lane = 0; lane < kLanes; lane += 8) {
      __m256i sums = _mm256_setzero_si256();
      for (size_t word = 0; word < words;) {
        __m256i bytes = _mm256_setzero_si256();
        for (size_t end = std::min(words, word + kWordsPerByteSum); word < end; ++word) {
          __m256i both = _mm256_and_si256(
              _mm256_set1_epi32(static_cast<int>(own[word * kLanes])),
              _mm256_loadu_si256(reinterpret_cast<const __m256i*>(others + word * kLanes + lane)));
          __m256i low = _mm256_and_si256(both, nibble);
          __m256i high = _mm256_and_si256(_mm256_srli_epi16(both, 4), nibble);
          bytes = _mm256_add_epi8(bytes, _mm256_add_epi8(_mm256_shuffle_epi8(table, low),
                                                         _mm256_shuffle_epi8(table, high)));
        }
        __m256i pairs = _mm256_maddubs_epi16(bytes, _mm256_set1_epi8(1));
        sums = _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
      }
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(counts + lane), sums);
    }
  }
};
#endif

}  // namespace nmtsmt::pairwise
