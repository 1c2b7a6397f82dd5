#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace bndbm::ops::cpu {

/// The places of the set bits of each byte. With these, bits become a list with no branch: their
/// count is random, so it would mispredict.
inline constexpr auto kPlaces = [] {
  std::array<std::array<uint8_t, 8>, 256> places{};
  for (unsigned byte = 0; byte < places.size(); ++byte) {
    for (unsigned bits = byte, count = 0; bits != 0; bits &= bits - 1) {
      places[byte][count++] = std::countr_zero(bits);
    }
  }
  return places;
}();

}  // namespace bndbm::ops::cpu
