// What LibTorch asks of a CUDA back end: hooks, a device guard, and a kernel for every op.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <torch/library.h>

#include <set>
#include <span>

#include "tests/stand_in/memory.h"
#include "tests/stand_in/stand_in.h"

namespace bndbm::stand_in {
namespace {

constexpr int kDevices = 2;
thread_local c10::DeviceIndex current = 0;

struct Hooks final : at::CUDAHooksInterface {
  explicit Hooks(at::CUDAHooksArgs /*unused*/) {}
  void init() const override {}
  [[nodiscard]] bool isBuilt() const override { return true; }
  [[nodiscard]] bool isAvailable() const override { return true; }
  [[nodiscard]] bool hasCUDA() const override { return true; }
  [[nodiscard]] bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
  [[nodiscard]] c10::DeviceIndex deviceCount() const override { return kDevices; }
  [[nodiscard]] int getNumGPUs() const override { return kDevices; }
  bool isPinnedPtr(const void* address) const override { return is_pinned(address); }
  [[nodiscard]] c10::Allocator* getPinnedMemoryAllocator() const override {
    return pinned_allocator();
  }
  // Random numbers come from the CPU's generator, which must not be seeded a second time.
  [[nodiscard]] const at::Generator& getDefaultGenerator(
      c10::DeviceIndex /*index*/) const override {
    static const at::Generator unused = at::detail::createCPUGenerator();
    return unused;
  }
};

// An event is the count of queries that it has yet to answer with no.
struct Guard final : c10::impl::DeviceGuardImplInterface {
  [[nodiscard]] c10::DeviceType type() const override { return at::kCUDA; }
  [[nodiscard]] c10::DeviceIndex deviceCount() const noexcept override { return kDevices; }
  [[nodiscard]] at::Device getDevice() const override { return {at::kCUDA, current}; }
  void setDevice(at::Device device) const override { current = device.index(); }
  void uncheckedSetDevice(at::Device device) const noexcept override { current = device.index(); }
  [[nodiscard]] at::Device exchangeDevice(at::Device device) const override {
    return {at::kCUDA, std::exchange(current, device.index())};
  }
  [[nodiscard]] c10::Stream getStream(at::Device device) const override {
    return c10::Stream(c10::Stream::DEFAULT, device.has_index() ? device : getDevice());
  }
  [[nodiscard]] c10::Stream getDefaultStream(at::Device device) const override {
    return getStream(device);
  }
  [[nodiscard]] c10::Stream exchangeStream(c10::Stream stream) const override { return stream; }
  [[nodiscard]] void* getStreamNativeHandle(const c10::Stream /*stream*/) const override {
    return nullptr;
  }
  void record(void** event, const c10::Stream& /*stream*/, const c10::DeviceIndex /*index*/,
              const c10::EventFlag /*flag*/) const override {
    destroyEvent(std::exchange(*event, new int(2)), 0);
  }
  void destroyEvent(void* event, const c10::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<int*>(event);
  }
  void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
  bool queryEvent(void* event) const override { return --*static_cast<int*>(event) < 0; }
  void synchronizeEvent(void* /*event*/) const override { log().waits.emplace_back("event"); }
};

// CUDA's kernels of these return a value, or a shape that depends on values, or check a status.
bool waits(const std::string& name) {
  static const std::set<std::string> all{"aten::_local_scalar_dense",
                                         "aten::equal",
                                         "aten::nonzero",
                                         "aten::masked_select",
                                         "aten::bincount",
                                         "aten::repeat_interleave",
                                         "aten::_unique2",
                                         "aten::unique_dim",
                                         "aten::unique_consecutive",
                                         "aten::_linalg_eigh",
                                         "aten::_linalg_svd",
                                         "aten::multinomial"};
  return all.contains(name);
}

bool launches(const c10::FunctionSchema& schema) {
  const auto& returns = schema.returns();
  const bool is_view =
      !returns.empty() && returns[0].alias_info() != nullptr && !returns[0].alias_info()->isWrite();
  return !is_view && !schema.name().starts_with("aten::empty") && schema.name() != "aten::resize_";
}

c10::IValue mapped(const c10::IValue& value,
                   const std::function<at::Tensor(const at::Tensor&)>& change) {
  if (value.isTensor()) {
    return value.toTensor().defined() ? change(value.toTensor()) : value;
  }
  if (!value.isList()) {
    return value;
  }
  c10::impl::GenericList list(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) {
    list.push_back(mapped(item, change));
  }
  return list;
}

// One call of an ATen op, made on the CPU.
class Visit {
 public:
  explicit Visit(std::string name) : name_(std::move(name)) {}

  c10::IValue argument(const c10::IValue& value) {
    TORCH_CHECK(!value.isGenerator(), "stand-in: ", name_, " was given a generator of the CPU");
    if (value.isDevice()) {
      device_ = value.toDevice();
      return at::Device(at::kCPU);
    }
    return mapped(value, [this](const at::Tensor& tensor) { return to_host(tensor); });
  }

  c10::IValue result(const c10::IValue& value) {
    return mapped(value, [this](const at::Tensor& host) {
      for (size_t index = 0; index < given_.size(); ++index) {
        if (hosts_[index].is_same(host)) {
          follow(given_[index], host);
          return given_[index];
        }
      }
      return on_device(host, given_.empty() ? device_ : given_[0].device(), given_);
    });
  }

 private:
  at::Tensor to_host(const at::Tensor& tensor) {
    const bool indexes = name_ == "aten::index" || name_ == "aten::_index_put_impl_";
    if (indexes && (tensor.is_cpu() || tensor.scalar_type() == at::kBool) && !given_.empty()) {
      log().waits.push_back(name_);
    }
    const bool is_elsewhere = tensor.is_cpu()
                                  ? tensor.dim() > 0 && !indexes
                                  : !given_.empty() && given_[0].device() != tensor.device();
    TORCH_CHECK(!is_elsewhere, "stand-in: ", name_, " was given tensors on two devices");
    if (tensor.is_cpu()) {
      return tensor;
    }
    given_.push_back(tensor);
    return hosts_.emplace_back(on_host(tensor));
  }

  std::string name_;
  at::Device device_ = at::kCUDA;
  std::vector<at::Tensor> given_;
  std::vector<at::Tensor> hosts_;
};

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  Visit visit(schema.name());
  for (c10::IValue& value : std::span(*stack).last(schema.arguments().size())) {
    value = visit.argument(value);
  }
  {
    const c10::impl::ExcludeDispatchKeyGuard plain(
        c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset);
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  }
  for (c10::IValue& value : std::span(*stack).last(schema.returns().size())) {
    value = visit.result(value);
  }
  if (launches(schema)) {
    log().launches.push_back(schema.name());
  }
  if (waits(schema.name())) {
    log().waits.push_back(schema.name());
  }
}

at::Tensor& copy(at::Tensor& to, const at::Tensor& from, bool non_blocking) {
  const at::Tensor& host = to.is_cpu() ? to : from;
  if (host.is_cpu() && !(non_blocking && is_pinned(host.storage().data()))) {
    log().waits.emplace_back("a copy to or from the host");
  }
  log().launches.emplace_back("a copy");
  const c10::impl::ExcludeDispatchKeyGuard plain(
      c10::autograd_dispatch_keyset_with_ADInplaceOrView);
  (to.is_cpu() ? to : on_host(to)).copy_(from.is_cpu() ? from : on_host(from));
  return to;
}

bool turn_on() {
  const char* name = std::getenv("BNDBM_TEST_DEVICE");
  if (name == nullptr || !std::string_view(name).starts_with("cuda")) {
    return false;
  }
  at::CUDAHooksRegistry()->Register(
      "CUDAHooks", [](at::CUDAHooksArgs arguments) { return std::make_unique<Hooks>(arguments); });
  static const Guard guard;
  static const c10::impl::DeviceGuardImplRegistrar registrar(at::kCUDA, &guard);
  static torch::Library all(torch::Library::IMPL, "_", c10::DispatchKey::CUDA, __FILE__, __LINE__);
  all.fallback(torch::CppFunction::makeFromBoxedFunction<run_on_host>());
  static torch::Library aten(torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__,
                             __LINE__);
  aten.impl("copy_", copy);
  // Otherwise these would take the long way, over their variants with an `out`.
  for (const c10::OperatorName& op : c10::Dispatcher::singleton().getAllOpNames()) {
    const c10::OperatorHandle handle = c10::Dispatcher::singleton().findOp(op).value();
    if (op.name.starts_with("aten::") && handle.hasKernelForDispatchKey(c10::DispatchKey::CPU) &&
        !handle.hasKernelForDispatchKey(c10::DispatchKey::CUDA)) {
      aten.impl(c10::toString(op).c_str(),
                torch::CppFunction::makeFromBoxedFunction<run_on_host>());
    }
  }
  return true;
}

const bool kIsOn = turn_on();

}  // namespace

bool is_on() { return kIsOn; }
int current_device() { return current; }

Log& log() {
  thread_local Log own;
  return own;
}

}  // namespace bndbm::stand_in
