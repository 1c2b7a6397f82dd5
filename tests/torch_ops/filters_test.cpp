#include "torch_ops/filters.h"

#include "tests/torch_ops/compare.h"

namespace bndbm::testing {
namespace {

TEST(Kernels, FilterAndPool) {
  for (const auto floor : {std::optional<double>(), std::optional(0.01)}) {
    compare(2e-5, [&](Shape shape, Layout layout) {
      const int64_t side = shape.inputs % 4 + 1;
      const int64_t channels = shape.inputs % 5 + 1;
      const int64_t down = shape.rows % 12 + 1;
      const int64_t across = shape.outputs % 9 + 1;
      const Tensor maps =
          layout(torch::rand({5, (down + side - 1) * (across + side - 1) * channels}));
      const auto shares = [&](int64_t cells, int64_t places) {
        return layout(torch::rand({cells, places}) * random_bits({cells, places}) / places);
      };
      return ops::filter_and_pool(
          maps.reshape({5, down + side - 1, across + side - 1, channels}),
          layout(torch::randn({side * side * channels, shape.outputs})),
          layout(torch::randn({shape.outputs})), side, floor,
          {{shares(2, down), shares(3, across)}, {shares(down, down), shares(1, across)}});
    });
  }
}

}  // namespace
}  // namespace bndbm::testing
