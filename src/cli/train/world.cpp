#include "src/cli/train/world.h"

#include <bndbm/ops.h>

#include <thread>

#ifdef BNDBM_MPI
#include <mpi.h>
#endif

namespace bndbm::cli {
namespace {

bool is_alone = false;

// The first of these variables that the launcher has set.
std::optional<int64_t> launcher_number(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* text = is_alone ? nullptr : std::getenv(name)) {
      return std::strtoll(text, nullptr, 10);
    }
  }
  return std::nullopt;
}

// Those of Open MPI, of MPICH and its relatives, and of PMIx: where MPI can find the other ranks.
std::optional<int64_t> mpi_rank() {
  return launcher_number({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"});
}

// A batch script or an interactive shell has the job's count of tasks too, but is one process.
bool is_step() {
  constexpr int64_t kFirstSpecialStep = 0xfffffff0;
  return mpi_rank() || launcher_number({"SLURM_PROCID"}) > 0 ||
         launcher_number({"SLURM_STEP_ID", "SLURM_STEP_NUM_TASKS"}).value_or(kFirstSpecialStep) <
             kFirstSpecialStep;
}

// Unset if PMIx alone says that there is a job.
std::optional<int64_t> launched_size() {
  const auto size = launcher_number({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"});
  return size ? size : is_step() ? launcher_number({"SLURM_NTASKS"}) : 1;
}

}  // namespace

void ignore_launcher() { is_alone = true; }

bool has_company() { return launched_size() != 1; }

int64_t launched_rank() {
  return mpi_rank().value_or(is_step() ? launcher_number({"SLURM_PROCID"}).value_or(0) : 0);
}

int64_t local_rank() {
  const auto number =
      launcher_number({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"});
  return has_company() ? std::max<int64_t>(number.value_or(launched_rank()), 0) : 0;
}

int fair_threads() {
  const auto neighbours = static_cast<int>(std::max<int64_t>(
      launcher_number({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}).value_or(1), 1));
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / neighbours, 1,
                    usable_threads());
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
  if (!has_company()) {
    return {};
  }
  TORCH_CHECK(mpi_rank(),
              "srun has started these processes without MPI, so each would work alone; give it "
              "--mpi=pmix, or pass --alone");
  int provided = 0;
  int rank = 0;
  int size = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  TORCH_CHECK(size == launched_size().value_or(size) && rank == launched_rank(),
              "this program was built with another MPI than that of its launcher; rebuild it, or "
              "pass --alone");
  return {rank, size, sum_by_mpi};
}

Json leave_world() {
  if (!has_company()) {
    return Json::object();
  }
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Finalize();
  return {{"ranks", size},
          {"all_reduces", traffic.calls},
          {"all_reduce_bytes", traffic.bytes},
          {"all_reduce_seconds", traffic.seconds}};
}

#else

Group join_world() {
  TORCH_CHECK(!has_company(),
              "this program was built without MPI; install one, such as Debian's libopenmpi-dev, "
              "and rebuild, or pass --alone");
  return {};
}

Json leave_world() { return Json::object(); }

#endif

}  // namespace bndbm::cli
