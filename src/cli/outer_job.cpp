#include "cli/outer_job.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "base/environment.h"
#include "cli/process.h"

namespace flowverify::cli {
namespace {

// These tell a process its place in a job and how to reach its launcher. A new mpirun would try to join that
// job.
constexpr std::array kWiring{"PMI_*",
                             "PMIX_*",
                             "HYDI_*",
                             "MPI_LOCAL*",
                             "PRTE_LAUNCHED",
                             "OMPI_COMM_WORLD_*",
                             "OMPI_UNIVERSE_SIZE",
                             "OMPI_*APP_CTX*",
                             "OMPI_FIRST_RANKS",
                             "OMPI_FILE_LOCATION",
                             "*_MCA_ess*",
                             "*_MCA_pmix",
                             "*_MCA_initial_wdir",
                             "*_MCA_num_procs",
                             "*_MCA_?rte_app_num",
                             "*_MCA_?rte_ess_*",
                             "*_MCA_?rte_*launch",
                             "*_MCA_?rte_num_*",
                             "*_MCA_?rte_*_session_dir",
                             "*_MCA_?rte_*_uri",
                             "OMPI_MCA_orte_node_regex",
                             "OMPI_MCA_orte_precondition_transports",
                             "OMPI_MCA_orte_externally_bound",
                             "OMPI_MCA_orte_base_applied_binding"};
constexpr std::array kNotWiring{"PMIX_MCA_*", "PMIX_*PREFIX"};

// One of these is set in a process that a launcher started.
constexpr std::array kSignsOfLaunch{"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_STEP*"};

// In such a process these describe the outer job: its hosts, how its ranks are placed and where their output
// goes. mpirun passes on its own options, such as `--map-by ppr:1:node`, in this form. Elsewhere they are the
// user's choice.
constexpr std::array kOuterOptions{"*_MCA_plm",
                                   "*_MCA_ras",
                                   "*_MCA_rmaps_*",
                                   "*_MCA_hwloc_base_*",
                                   "*_MCA_hwloc_default_*",
                                   "OMPI_MCA_orte_default_*host*",
                                   "OMPI_MCA_orte_rankfile",
                                   "OMPI_MCA_orte_set_default_slots",
                                   "OMPI_MCA_orte_*_output",
                                   "OMPI_MCA_orte_xml_file",
                                   "OMPI_MCA_orte_output_filename",
                                   "OMPI_MCA_orte_xterm"};

}  // namespace

void forget_outer_job() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    names.emplace_back(text.substr(0, text.find('=')));
  }
  const bool was_launched =
      std::ranges::any_of(names, [](const std::string& name) { return matches_any(name, kSignsOfLaunch); });
  // mpirun may spread ranks over an allocation, but cannot start with half a description of one.
  const bool keeps_slurm =
      !was_launched && !environment("SLURM_NODELIST").empty() && !environment("SLURM_TASKS_PER_NODE").empty();
  for (const std::string& name : names) {
    const bool is_stray = (matches_any(name, kWiring) && !matches_any(name, kNotWiring)) ||
                          (was_launched && matches_any(name, kOuterOptions)) ||
                          (name.starts_with("SLURM_") && !keeps_slurm);
    if (is_stray) unsetenv(name.c_str());
  }
}

}  // namespace flowverify::cli
