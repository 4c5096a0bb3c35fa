// Turns GCC's coverage callback into the counters that libFuzzer reads.
#include <cstddef>
#include <cstdint>

namespace {
constexpr size_t kBits = 15, kCounters = 1 << kBits;
uint8_t counters[kCounters];
uintptr_t places[2 * kCounters];  // libFuzzer wants an address and flags for each counter.
}  // namespace

extern "C" {
void __sanitizer_cov_8bit_counters_init(uint8_t*, uint8_t*);
void __sanitizer_cov_pcs_init(const uintptr_t*, const uintptr_t*);

__attribute__((visibility("hidden"))) void __sanitizer_cov_trace_pc() {
  auto address = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  ++counters[address * 0x9E3779B97F4A7C15 >> (64 - kBits)];
}
}

__attribute__((constructor)) static void register_counters() {
  __sanitizer_cov_8bit_counters_init(counters, counters + kCounters);
  __sanitizer_cov_pcs_init(places, places + 2 * kCounters);
}
