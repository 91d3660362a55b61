#include "../../src/client/packed_body.hpp"

#include <gtest/gtest.h>

#include <random>

namespace qualify::client {
namespace {

// With two letters, what a piece shares with the start and the end of the last one often overlaps.
TEST(PackedBody, GivesBackEveryReadUpToWhereItIsCut) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const std::size_t most = random() % 120;
    PackedBody packed;
    protocol::Exchange expected;
    for (std::int64_t at_us = 0; at_us < 20; ++at_us) {
      std::string piece(1 + random() % 8, 'a');
      piece[random() % piece.size()] = "ab"[random() % 2];
      packed.append(piece, at_us);
      if (packed.size() <= most) {
        expected.body += piece;
        expected.reads.push_back({packed.size(), at_us});
      }
    }
    packed.keep_at_most(most);
    protocol::Exchange found;
    packed.unpack_into(found);
    ASSERT_EQ(found, expected) << round;
  }
}

}  // namespace
}  // namespace qualify::client
