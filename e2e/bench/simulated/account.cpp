#include "e2e/bench/simulated/account.h"

#include <jemalloc/jemalloc.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <ctime>
#include <new>

namespace kferry::bench {
namespace {

Account ledger;
bool charging = false;

// Precedes each block, since another party may free it.
struct alignas(std::max_align_t) Receipt {
  int64_t charged;
};

int64_t thread_nanoseconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void* allocate(size_t size) {
  auto* receipt = static_cast<Receipt*>(std::malloc(sizeof(Receipt) + size));
  if (receipt == nullptr) throw std::bad_alloc();
  receipt->charged = charging ? static_cast<int64_t>(nallocx(std::max<size_t>(size, 1), 0)) : 0;
  ledger.heap_bytes += receipt->charged;
  ledger.peak_heap_bytes = std::max(ledger.peak_heap_bytes, ledger.heap_bytes);
  return receipt + 1;
}

void release(void* block) {
  if (block == nullptr) return;
  Receipt* receipt = static_cast<Receipt*>(block) - 1;
  ledger.heap_bytes -= receipt->charged;
  std::free(receipt);
}

}  // namespace

Account::Charge::Charge() : began_(thread_nanoseconds()) { charging = true; }

Account::Charge::~Charge() {
  charging = false;
  const int64_t turn = thread_nanoseconds() - began_;
  ledger.cpu_nanoseconds += turn;
  ledger.longest_turn_nanoseconds = std::max(ledger.longest_turn_nanoseconds, turn);
}

const Account& manager_account() { return ledger; }

void forget_extremes() {
  ledger.longest_turn_nanoseconds = 0;
  ledger.peak_heap_bytes = ledger.heap_bytes;
}

}  // namespace kferry::bench

void* operator new(size_t size) { return kferry::bench::allocate(size); }
void operator delete(void* block) noexcept { kferry::bench::release(block); }
void operator delete(void* block, size_t /*size*/) noexcept { kferry::bench::release(block); }
