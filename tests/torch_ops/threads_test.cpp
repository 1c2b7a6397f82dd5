#include "torch_ops/cpu/threads.h"

#include <fstream>
#include <future>

#include "tests/support/support.h"

namespace bndbm::testing {
namespace {

using ops::cpu::Pieces;
using ops::cpu::Steady;

// On OpenMP's threads, and on the helpers of crowded cores.
void in_both_ways(const std::function<void()>& check) {
  for (const bool crowded : {false, true}) {
    SCOPED_TRACE(crowded ? "crowded" : "idle");
    with_threads(3, [&] {
      const Steady steady(crowded);
      check();
    });
  }
}

TEST(Threads, HandOutEachItemOnce) {
  in_both_ways([] {
    for (int64_t count = 0; count < 300; ++count) {
      std::vector<std::atomic<int>> visits(count);
      ops::cpu::parallel(count, 1 << (count % 22), [&](int64_t begin, int64_t end) {
        ops::cpu::parallel(end - begin, 1 << 20, [&](int64_t first, int64_t last) {
          for (int64_t item = begin + first; item < begin + last; ++item) {
            ++visits[item];
          }
        });
      });
      ASSERT_EQ(std::count(visits.begin(), visits.end(), 1), count);
    }
  });
}

TEST(Threads, TakeOverThePiecesOfOneThatIsHeldUp) {
  in_both_ways([] {
    if (ops::cpu::thread_count() == 1) {
      GTEST_SKIP() << "this container has a quota of one core";
    }
    std::atomic<int> done = 0;
    std::promise<void> others_are_done;
    ops::cpu::share_out(30, 1, [&](Pieces& pieces) {
      do {
        if (pieces.begin == 0) {
          EXPECT_EQ(others_are_done.get_future().wait_for(std::chrono::minutes(1)),
                    std::future_status::ready);
        } else if (++done == 29) {
          others_are_done.set_value();
        }
      } while (pieces.next());
    });
  });
}

TEST(Threads, EndEachRoundBeforeTheNextAndPassItsErrorOn) {
  in_both_ways([] {
    for (const int64_t shares : {1, 2, 3, 7}) {
      std::vector<std::atomic<int64_t>> rounds_done(shares);
      std::atomic<int64_t> all_done = 0;
      ops::cpu::in_rounds(200, shares, [&](int64_t round, int64_t share) {
        EXPECT_EQ(rounds_done[share]++, round);
        EXPECT_EQ(all_done++ / shares, round);
      });
      EXPECT_EQ(all_done, 200 * shares);
      const auto fail = [](int64_t round, int64_t) { TORCH_CHECK(round != 5, "round 5"); };
      EXPECT_THAT(error_of([&] { ops::cpu::in_rounds(9, shares, fail); }), HasSubstr("round 5"));
    }
  });
}

TEST(Threads, PassAnErrorOnAndWorkAgain) {
  in_both_ways([] {
    for (const int64_t bad : {0, 5, 8}) {
      const auto work = [&](int64_t begin, int64_t end) {
        TORCH_CHECK(bad < begin || bad >= end, "item ", bad);
      };
      EXPECT_THAT(error_of([&] { ops::cpu::parallel(9, 1 << 20, work); }),
                  HasSubstr(c10::str("item ", bad)));
    }
  });
}

TEST(Threads, LeaveTheHostsCountAsItWas) {
  with_threads(3, [] {
    const int usable = ops::cpu::thread_count();
    {
      const Steady outer(/*crowded=*/true);
      {
        const Steady inner(/*crowded=*/false);
      }
      EXPECT_EQ(at::get_num_threads(), 1);
      EXPECT_EQ(ops::cpu::thread_count(), usable);
      EXPECT_EQ(std::async(std::launch::async, at::get_num_threads).get(), 3);
    }
    EXPECT_EQ(at::get_num_threads(), 3);
  });
}

TEST(Threads, TrainTheSameModelOnCrowdedCores) {
  const Tensor rows = random_bits({300, 20}).repeat({1, 10});
  const auto train = [&] {
    torch::manual_seed(test_seed());
    DBM model(DBMOptions({200, 150, 40}));
    Trainer(model, TrainOptions().epochs(10)).fit(rows);
    return model->forward(rows);
  };
  Tensor alone;
  with_threads(1, [&] { alone = train(); });
  in_both_ways([&] { EXPECT_TRUE(train().equal(alone)); });
}

std::optional<int> quota_with(const std::map<std::string, std::string>& files) {
  const Folder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root.path(name)).parent_path());
    std::ofstream(root.path(name)) << text;
  }
  return ops::cpu::cpu_quota(root.path("."));
}

TEST(Threads, ReadAContainersQuota) {
  const std::string own = "proc/self/cgroup";
  EXPECT_EQ(quota_with({}), std::nullopt);
  EXPECT_EQ(quota_with({{own, "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota_with({{own, "0::/\n"}, {"sys/fs/cgroup/cpu.max", "150000 100000\n"}}), 2);
  EXPECT_EQ(quota_with({{own, "0::/pod/job\n"},
                        {"sys/fs/cgroup/pod/cpu.max", "20000 100000\n"},
                        {"sys/fs/cgroup/pod/job/cpu.max", "800000 100000\n"}}),
            1);
  const std::string first_version = "5:cpuset:/x\n4:cpu,cpuacct:/docker/3f\n";
  const std::string folder = "sys/fs/cgroup/cpu,cpuacct/";
  for (const auto& [quota, cores] : {std::pair("400000", std::optional(4)), {"-1", std::nullopt}}) {
    EXPECT_EQ(quota_with({{own, first_version},
                          {folder + "cpu.cfs_quota_us", quota},
                          {folder + "cpu.cfs_period_us", "100000"}}),
              cores);
  }
}

}  // namespace
}  // namespace bndbm::testing
