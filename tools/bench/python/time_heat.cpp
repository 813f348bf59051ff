// time_heat CELLS RUNS: solves the problem of implicit_heat so many times on the first CUDA device,
// and prints the seconds and the result of each.

#include "examples/implicit_heat/conduction.hpp"

#include <chrono>
#include <iomanip>
#include <iostream>
#include <string>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: time_heat CELLS RUNS\n";
    return 2;
  }
  ceria::TaskManager manager{{.devices = "cuda:0"}};
  const implicit_heat::Conduction problem(manager, std::stoul(argv[1]), ceria::Target::any);
  for (int runs = std::stoi(argv[2]); runs > 0; --runs) {
    const auto start = std::chrono::steady_clock::now();
    problem.whole.replay();
    const double total = problem.total.read()[0];
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::cout << std::setprecision(17) << time.count() << ' ' << total << '\n';
  }
}
