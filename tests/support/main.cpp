#include "tests/support/support.h"

namespace {

// Each test starts from one seed, alone or among others.
class Seeder : public ::testing::EmptyTestEventListener {
  void OnTestStart(const ::testing::TestInfo& /*test*/) override {
    torch::manual_seed(bndbm::testing::test_seed());
  }
};

}  // namespace

int main(int argc, char** argv) {
  ::testing::InitGoogleMock(&argc, argv);
  ::testing::UnitTest::GetInstance()->listeners().Append(new Seeder);
  return RUN_ALL_TESTS();
}
