#include "torch_ops/cpu/workspace.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

namespace bndbm::ops::cpu {
namespace {

// AddressSanitizer sees an overrun only if each block is fresh and no larger than was asked for.
#ifdef BNDBM_SANITIZE
constexpr bool kExactBlocks = true;
#else
constexpr bool kExactBlocks = false;
#endif

struct Block {
  std::unique_ptr<void, decltype(&std::free)> memory{nullptr, std::free};
  size_t bytes = 0;
};

// Gibbs sweeps read the weights' rows in random order, which is faster from huge pages.
Block allocate(size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  const size_t alignment = bytes > kHugePage / 4 && !kExactBlocks ? kHugePage : kCacheLine;
  Block block{.bytes = (bytes + alignment - 1) / alignment * alignment};
  block.memory.reset(std::aligned_alloc(alignment, block.bytes));
  if (!block.memory) {
    throw std::bad_alloc();
  }
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) {
    madvise(block.memory.get(), block.bytes, MADV_HUGEPAGE);
  }
#endif
  return block;
}

thread_local std::vector<Block> blocks;
thread_local size_t blocks_lent = 0;

}  // namespace

Workspace::Workspace() : first_block_(blocks_lent) {}

Workspace::~Workspace() { blocks_lent = first_block_; }

void* Workspace::take_bytes(size_t bytes) {
  if (blocks_lent == blocks.size()) {
    blocks.emplace_back();
  }
  Block& block = blocks[blocks_lent];
  if (block.bytes < bytes || kExactBlocks) {
    block = allocate(bytes);
  }
  ++blocks_lent;
  return block.memory.get();
}

}  // namespace bndbm::ops::cpu
