#include "src/nn/conv/intake.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "src/storage/scratch.h"
#include "src/storage/stored.h"
#include "torch_ops/guards.h"
#include "torch_ops/transfer.h"

namespace bndbm::conv {

void check_channels(const ConvOptions& options, int64_t channels) {
  const int64_t own = options.channels();
  TORCH_CHECK(channels == own || (channels == 1 && own == 3) || (channels == 3 && own == 1),
              "the model takes images of ", own, own == 1 ? " channel" : " channels",
              " as [N, C, H, W], and these have ", channels,
              "; only grey and colour are converted");
}

at::Tensor as_maps(const at::Tensor& images, int64_t channels, Shape shape, at::ScalarType dtype) {
  at::Tensor maps = images.permute({0, 2, 3, 1}).to(dtype);
  maps = images.scalar_type() == at::kByte ? maps.div_(255) : maps;
  if (const Shape own{maps.size(1), maps.size(2)}; own != shape) {
    maps = soft_pooling(own, shape, maps)(maps);
  }
  if (maps.size(3) > channels) {
    const at::Tensor shares = at::tensor(at::ArrayRef<double>(kLuminance), dtype);
    maps = maps.matmul(sent_to(shares, maps.device()).unsqueeze(1));
  }
  return maps.expand({-1, -1, -1, channels});
}

at::Tensor as_maps(const ConvOptions& options, const at::Tensor& images, at::ScalarType dtype) {
  check_channels(options, images.size(1));
  return as_maps(images, options.channels(),
                 fitted_shape(options, {images.size(2), images.size(3)}), dtype);
}

Tensors read_maps(const ConvOptions& options, const Images& images, const at::Tensor& numbers,
                  at::ScalarType dtype) {
  const at::Tensor list = numbers.contiguous();
  const auto shapes = images.shapes().accessor<const int64_t, 2>();
  Tensors maps(list.size(0));
  // An array may be on a GPU, whose stream belongs to this thread.
  const int64_t grain = images.are_streamed() ? 1 : list.size(0) + 1;
  at::parallel_for(0, list.size(0), grain, [&](int64_t begin, int64_t end) {
    const FullPrecision precision;
    for (int64_t index = begin; index < end; ++index) {
      const int64_t number = list.const_data_ptr<int64_t>()[index];
      const at::Tensor image = images.read(number, options.pixels());
      check_channels(options, image.size(0));
      maps[index] = as_maps(image.unsqueeze(0), options.channels(),
                            fitted_shape(options, {shapes[number][1], shapes[number][2]}), dtype);
    }
  });
  return maps;
}

Tensors by_shapes(const Tensors& maps, const std::function<Tensors(const at::Tensor&)>& work) {
  std::map<Shape, std::vector<int64_t>> places;
  for (int64_t place = 0; place < std::ssize(maps); ++place) {
    places[{maps[place].size(1), maps[place].size(2)}].push_back(place);
  }
  std::vector<Tensors> parts;
  std::vector<int64_t> order;
  for (const auto& [shape, some] : places) {
    const Tensors results = work(at::cat(c10::fmap(some, [&](int64_t one) { return maps[one]; })));
    parts.resize(results.size());
    for (size_t index = 0; index < results.size(); ++index) {
      parts[index].push_back(results[index]);
    }
    order.insert(order.end(), some.begin(), some.end());
  }
  return c10::fmap(parts, [&](const Tensors& own) {
    return own.size() == 1 ? own[0]
                           : at::cat(own).index_select(
                                 0, sent_to(at::tensor(order).argsort(), own[0].device()));
  });
}

void for_each_few(const at::Tensor& numbers,
                  const std::function<void(const at::Tensor&, int64_t)>& visit) {
  constexpr int64_t kImagesAtOnce = 256;
  for (int64_t first = 0; first < numbers.size(0); first += kImagesAtOnce) {
    visit(numbers.slice(0, first, first + kImagesAtOnce), first);
  }
}

at::Tensor join_few(const at::Tensor& numbers,
                    const std::function<at::Tensor(const at::Tensor&)>& work) {
  TORCH_CHECK(numbers.size(0) > 0, "there are no images");
  at::Tensor all;
  for_each_few(numbers, [&](const at::Tensor& some, int64_t first) {
    const at::Tensor rows = work(some);
    all = all.defined() ? all : rows.new_empty({numbers.size(0), rows.size(1)});
    all.narrow(0, first, rows.size(0)).copy_(rows);
  });
  return all;
}

Spool::Spool(const ConvOptions& options, const Images& given) {
  TORCH_CHECK(given.size() > 0, "there are no images");
  const auto file = std::make_shared<Scratch>();
  std::vector<int64_t> starts;
  std::vector<int64_t> sizes;
  std::vector<int64_t> sums;
  for_each_few(at::arange(given.size()), [&](const at::Tensor& some, int64_t /*first*/) {
    for (const at::Tensor& maps : read_maps(options, given, some, at::kFloat)) {
      const at::Tensor bytes = maps.mul(255).round_().to(at::kCPU, at::kByte).contiguous();
      starts.push_back(file->append(bytes_of(bytes)));
      sizes.insert(sizes.end(), {bytes.size(3), bytes.size(1), bytes.size(2)});
      sums.push_back(checksum(bytes_of(bytes)));
    }
  });
  checksums = at::tensor(sums).unsqueeze(1);
  images = Images(at::tensor(sizes).view({-1, 3}), [file, starts, sizes](int64_t number, int64_t) {
    const int64_t* size = &sizes[3 * number];
    at::Tensor bytes =
        at::empty_strided({size[0], size[1], size[2]}, {1, size[2] * size[0], size[0]}, at::kByte);
    file->read(starts[number], bytes.data_ptr(), bytes.nbytes());
    return bytes;
  });
}

}  // namespace bndbm::conv
