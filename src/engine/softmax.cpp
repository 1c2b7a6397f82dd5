#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/engine/units.h"
#include "torch_ops/groups.h"
#include "torch_ops/kernels.h"
#include "torch_ops/transfer.h"

namespace bndbm::engine {
namespace {

// As the reference kernels of the two ops.
constexpr const char* kSoftmaxMethods = R"(
def _groups(self, like: Tensor) -> Tuple[Tensor, Tensor]:
    sizes = torch.tensor([{}], device=like.device)
    return sizes, torch.tensor([{}], device=like.device)

def _softmax(self, t: Tensor) -> Tensor:
    sizes, owners = self._groups(t)
    off = (sizes == 1).to(t).log().expand(t.size(0), -1)
    top = off.scatter_reduce(1, owners.expand_as(t), t.detach(), "amax")
    terms = (t - top.index_select(1, owners)).exp()
    return terms / (off - top).exp().scatter_add(1, owners.expand_as(t), terms).index_select(1, owners)

def _draw_groups(self, m: Tensor) -> Tensor:
    sizes, owners = self._groups(m)
    ends = sizes.cumsum(0)
    sums = torch.constant_pad_nd(m.double().cumsum(1), [1, 0])
    before = sums.index_select(1, ends - sizes)
    totals = (sums.index_select(1, ends) - before).masked_fill(sizes == 1, 1)
    marks = (before + torch.rand_like(totals) * totals).index_select(1, owners)
    return ((sums[:, :-1] <= marks) & (marks < sums[:, 1:])).to(m)

)";

class Softmax final : public Units {
 public:
  explicit Softmax(std::vector<int64_t> groups) : groups_(std::move(groups)) {}

  at::Tensor mean(const at::Tensor& signal) const override {
    const auto softmax = at::GradMode::is_enabled() && signal.requires_grad()
                             ? ops::reference::group_softmax
                             : ops::group_softmax;
    return std::get<0>(softmax(at::atleast_2d(signal), groups_)).view(signal.sizes());
  }

  at::Tensor signal_for(const at::Tensor& mean) const override {
    return mean.log() - (1 - mean * is_lone(mean)).log();
  }

  at::Tensor draw_at(const at::Tensor& mean, RandomKey key) const override {
    return ops::group_draw(mean, groups_, key);
  }

  at::Tensor log_normalizer(const at::Tensor& signal) const override {
    return std::get<1>(ops::group_softmax(signal, groups_));
  }

  at::Tensor entropy(const at::Tensor& mean) const override {
    const at::Tensor off = (1 - mean) * is_lone(mean);
    return -(mean.xlogy(mean) + off.xlogy(off)).sum(1);
  }

  double count_states(int64_t /*size*/) const override {
    double count = 1;
    for (const int64_t size : groups_) {
      count *= std::max<double>(size, 2);
    }
    return count;
  }

  at::Tensor states_of(const at::Tensor& numbers, int64_t /*size*/) const override {
    Tensors states;
    at::Tensor rest = numbers;
    for (const int64_t size : groups_) {
      const int64_t count = std::max<int64_t>(size, 2);
      states.push_back(at::one_hot(rest % count, count).slice(1, count - size));
      rest = rest.floor_divide(count);
    }
    return at::cat(states, 1);
  }

  ValueRange range() const override { return {0, 1}; }
  at::IntArrayRef groups() const override { return groups_; }

  Script script() const override {
    // They are spelled out, since a trace cannot know the length of a `repeat_interleave`.
    std::vector<size_t> owners;
    for (size_t group = 0; group < groups_.size(); ++group) {
      owners.insert(owners.end(), groups_[group], group);
    }
    return {"self._softmax(t)", "self._draw_groups(m)",
            fmt::format(fmt::runtime(kSoftmaxMethods), fmt::join(groups_, ", "),
                        fmt::join(owners, ", "))};
  }

 private:
  [[nodiscard]] at::Tensor is_lone(const at::Tensor& like) const {
    const at::Tensor sizes = at::tensor(groups_);
    return sent_to(sizes.eq(1).repeat_interleave(sizes), like.device());
  }

  std::vector<int64_t> groups_;
};

}  // namespace

UnitsPointer softmax(std::vector<int64_t> groups) {
  return std::make_shared<Softmax>(std::move(groups));
}

}  // namespace bndbm::engine
