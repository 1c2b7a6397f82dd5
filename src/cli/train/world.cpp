#include "src/cli/train/world.h"

#include <ATen/Parallel.h>

#include <thread>

#ifdef BNDBM_MPI
#include <mpi.h>
#endif

namespace bndbm::cli {
namespace {

// Open MPI's variable, or that of MPICH and its relatives.
int launcher_number(const char* open_mpi, const char* mpich, int otherwise) {
  const char* text = std::getenv(open_mpi) != nullptr ? std::getenv(open_mpi) : std::getenv(mpich);
  return text != nullptr ? std::stoi(text) : otherwise;
}

int launched_size() { return launcher_number("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", 1); }

}  // namespace

int64_t launched_rank() { return launcher_number("OMPI_COMM_WORLD_RANK", "PMI_RANK", 0); }

int fair_threads() {
  const int neighbours =
      std::max(launcher_number("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", 1), 1);
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / neighbours, 1,
                    at::get_num_threads());
}

#ifdef BNDBM_MPI

namespace {

struct Traffic {
  int64_t calls = 0;
  int64_t bytes = 0;
  double seconds = 0;
} traffic;

// By way of the host, so that MPI need not know about GPUs.
void sum_by_mpi(const at::Tensor& values) {
  const double start = MPI_Wtime();
  const at::Tensor host = values.cpu();
  for (const at::Tensor& part : host.view(-1).split(int64_t{1} << 30)) {
    MPI_Allreduce(MPI_IN_PLACE, part.data_ptr(), static_cast<int>(part.numel()),
                  part.scalar_type() == at::kDouble ? MPI_DOUBLE : MPI_FLOAT, MPI_SUM,
                  MPI_COMM_WORLD);
  }
  values.copy_(host);
  traffic = {traffic.calls + 1, traffic.bytes + static_cast<int64_t>(values.nbytes()),
             traffic.seconds + MPI_Wtime() - start};
}

}  // namespace

Group join_world() {
  if (launched_size() == 1) {
    return {};
  }
  int provided = 0;
  int rank = 0;
  int size = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  TORCH_CHECK(size == launched_size(),
              "this program was built with another MPI than that of mpirun; rebuild it");
  return {rank, size, sum_by_mpi};
}

Json leave_world() {
  if (launched_size() == 1) {
    return Json::object();
  }
  MPI_Finalize();
  return {{"ranks", launched_size()},
          {"all_reduces", traffic.calls},
          {"all_reduce_bytes", traffic.bytes},
          {"all_reduce_seconds", traffic.seconds}};
}

#else

Group join_world() {
  TORCH_CHECK(launched_size() == 1,
              "this program was built without MPI; install one, such as Debian's libopenmpi-dev, "
              "and rebuild");
  return {};
}

Json leave_world() { return Json::object(); }

#endif

}  // namespace bndbm::cli
