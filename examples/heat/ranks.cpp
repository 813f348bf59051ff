// All that heat has of MPI.

#include "examples/heat/share.hpp"

#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>

#if HEAT_HAS_MPI
#include <ceria/mpi.hpp>
#endif

namespace heat {

bool is_a_rank() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMIX_RANK") != nullptr ||
         std::getenv("PMI_RANK") != nullptr;
}

#if HEAT_HAS_MPI

void run_as_rank(const ceria::Config& config, const Plate& plate, const Simulation& simulation) {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  {
    ceria::TaskManager manager{ceria::mpi::share_node(MPI_COMM_WORLD, config)};
    ceria::mpi::Communicator ranks(manager, MPI_COMM_WORLD);
    const ceria::mpi::BlockOptions blocks{.stride = plate.width, .halo = 1};
    const ceria::mpi::Part part = ranks.distribute(plate.height, blocks);

    Share share{.leads = ranks.rank() == 0,
                .first_row = part.first - part.front,
                .rows = part.front + part.rows + part.back};
    share.exchange = [&](const ceria::Buffer<float>& rows) { ranks.exchange_halos(rows, part); };
    share.greatest = [&](double value) {
      const auto cell = manager.allocate<double>(1);
      cell.write()[0] = value;
      ranks.all_reduce(cell, ceria::maximum);
      return cell.read()[0];
    };
    share.gather = [&](const ceria::Buffer<const float>& rows) {
      ranks.send(part.own(rows), 0);
      auto whole = manager.allocate<float>(share.leads ? plate.width * plate.height : 0,
                                           ceria::Usage::scratch);
      for (int rank = 0; share.leads && rank < ranks.size(); ++rank) {
        const ceria::mpi::Part other = ranks.distribute(plate.height, blocks, rank);
        ranks.receive(whole.slice(other.first * plate.width, other.rows * plate.width), rank);
      }
      return whole;
    };
    try {
      simulation(manager, share);
    } catch (const std::exception& error) {
      // Said now: once `ranks` is gone the others fail too, and the launcher ends this one unheard.
      std::cerr << "heat: rank " + std::to_string(ranks.rank()) + ": " + error.what() + '\n';
      MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
  }
  MPI_Finalize();
}

#else

void run_as_rank(const ceria::Config& /*config*/, const Plate& /*plate*/,
                 const Simulation& /*simulation*/) {
  throw std::runtime_error("an MPI launcher started this program, but it is built without MPI");
}

#endif

}  // namespace heat
