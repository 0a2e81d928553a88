#include "verify/joint_analysis.h"

#include <algorithm>
#include <map>
#include <utility>

#include "check/spread/proof.h"
#include "fabric/lockstep.h"

namespace flowverify::verify {
namespace {

enum JointFlag : uint32_t {
  kIsLarge = 1U << 16,
  kMayGain = 1U << 17,
  kHasGained = 1U << 18,
  kIsRelaxed = 1U << 19,
  kIsInDoubt = 1U << 20,
};

// The links from one round can prove more in the next. A counter that many ranks signal, and that is reused
// once each has had an answer on a counter of its own, takes two.
constexpr int kMostLinkRounds = 3;
// Slices are cut, sent and analysed for this many shares at a time, or for more if that would take too many
// waves. So where ranks share a host, only some of them hold slices and a graph at once.
constexpr int32_t kSharesInWave = 16;
constexpr int32_t kMostWaves = 8;

struct Opening {
  check::Census census;
  std::optional<trace::Trace> condensed;  // if it is small
  FLOWVERIFY_FIELDS(census, condensed)
};

class JointAnalyser {
 public:
  JointAnalyser(fabric::Fabric& fabric, const ir::Program& program, const trace::Trace& trace,
                const JointOptions& options)
      : fabric_(fabric), program_(program), trace_(trace), options_(options) {}

  JointAnalysis run() {
    if (open()) return std::move(result_);
    if (options_.contended.empty() && division_.for_proof.count > 1 && prove()) {
      result_.step = JointAnalysis::Step::kProof;
    } else if (division_.for_findings.count > 1 && find_by_shares()) {
      result_.step = JointAnalysis::Step::kSkeleton;
    } else {
      analyse_whole(take_each<trace::Trace>(fabric::gather(fabric_, encode(check::condense(trace_)), 0)));
    }
    return std::move(result_);
  }

 private:
  // A small run takes only this one exchange. Returns whether it was one, and else divides the work.
  bool open() {
    Opening own{check::census_of(trace_)};
    if (options_.shares == 0 && check::is_small(own.census, fabric_.size()))
      own.condensed = check::condense(trace_);
    fabric::Parcels parcels;
    parcels[0] = encode(own);
    const uint32_t flags =
        fabric_.exchange(parcels, options_.flags | (own.condensed ? 0 : uint32_t{kIsLarge}));
    result_.flags = flags & ~kIsLarge;
    std::vector<check::Census> censuses;
    std::vector<trace::Trace> traces;
    for (Opening& opening : take_each<Opening>(std::move(parcels))) {
      censuses.push_back(std::move(opening.census));
      if ((flags & kIsLarge) == 0) traces.push_back(std::move(*opening.condensed));
    }
    if ((flags & kIsLarge) == 0) {
      analyse_whole(traces);
      return true;
    }
    division_ = fabric::from_root(fabric_, [&] { return check::divide(censuses, options_.shares); });
    return false;
  }

  void analyse_whole(std::span<const trace::Trace> traces) {
    if (fabric_.rank() != 0) return;
    std::vector<check::Analysis> one;
    one.push_back(check::analyse(program_, traces, {}, options_.contended));
    result_.analysis = *check::combine(std::move(one));
  }

  bool prove() {
    std::vector<check::Link> links;
    uint32_t flags = kMayGain | kHasGained;
    for (int round = 0; round < kMostLinkRounds && (flags & kMayGain) != 0 && (flags & kHasGained) != 0;
         ++round)
      flags = find_links(links);
    const bool has_two_orders = (flags & kIsRelaxed) != 0 || !division_.polled.empty();
    const check::Shares shares = division_.for_proof;
    return !for_own_share(check::Purpose::kProof, links, [&](const check::SlicedRun& run, int32_t share) {
      return check::is_proved(program_, run, shares[share], has_two_orders) ? 0 : uint32_t{kIsInDoubt};
    });
  }

  // Replaces the links that lead to this rank's events with those that the shares can prove by them.
  uint32_t find_links(std::vector<check::Link>& links) {
    fabric::Parcels parcels;
    uint32_t flags = 0;
    const auto find = [&](const check::SlicedRun& run, int32_t share) {
      const check::Linked linked = check::find_links(program_, run, division_.for_proof, share);
      std::map<int, std::vector<check::Link>> by_rank;
      for (const check::Link& link : linked.links) by_rank[link.to.rank].push_back(link);
      for (const auto& [rank, own] : by_rank) parcels[rank] = encode(own);
      if (linked.may_gain) flags |= kMayGain;
      if (linked.is_relaxed) flags |= kIsRelaxed;
      if (linked.links.size() > std::exchange(links_found_, linked.links.size())) flags |= kHasGained;
      return uint32_t{0};
    };
    for_own_share(check::Purpose::kLinks, links, find);
    flags = fabric_.exchange(parcels, flags);
    links.clear();
    for (const auto& [sender, parcel] : parcels) {
      const auto arrived = decode<std::vector<check::Link>>(parcel);
      links.insert(links.end(), arrived.begin(), arrived.end());
    }
    return flags;
  }

  // Returns whether the shares' analyses add up to that of the run.
  bool find_by_shares() {
    fabric::Parcels parcels;
    for_own_share(check::Purpose::kFindings, {}, [&](const check::SlicedRun& run, int32_t share) {
      parcels[0] =
          encode(check::analyse(program_, run.traces(), division_.for_findings[share], options_.contended));
      return uint32_t{0};
    });
    fabric_.exchange(parcels, 0);
    return fabric::from_root(fabric_, [&] {
      std::vector<check::Analysis> shares;
      for (const auto& [analyst, parcel] : parcels) shares.push_back(decode<check::Analysis>(parcel));
      std::optional<check::Analysis> whole = check::combine(std::move(shares));
      if (whole) result_.analysis = std::move(*whole);
      return whole.has_value();
    });
  }

  // Sends out this rank's slices. If it is the analyst of a share, it calls `work` with that share's. Returns
  // whether `work` gave kIsInDoubt on any rank, which spares the shares of later waves.
  template <class Work>
  bool for_own_share(check::Purpose purpose, std::span<const check::Link> links, const Work& work) {
    const check::Shares shares = division_.shares_for(purpose);
    const int32_t waves = std::min((shares.count + kSharesInWave - 1) / kSharesInWave, kMostWaves);
    check::Slicer slicer(trace_, division_, purpose, links);
    const int32_t own = shares.of(fabric_.rank());
    uint32_t doubt = 0;
    for (int32_t wave = 0; wave < waves; ++wave) {
      fabric::Parcels parcels;
      slicer.cut(wave, waves, [&](int32_t share, const check::Slice& slice) {
        parcels[shares.analyst(share)] = encode(slice);
      });
      if (fabric_.exchange(parcels, doubt) != 0) return true;
      if (own % waves != wave || shares.analyst(own) != fabric_.rank()) continue;
      doubt = work(check::SlicedRun(shares.ranks, take_each<check::Slice>(std::move(parcels))), own);
    }
    return purpose == check::Purpose::kProof && fabric::any(fabric_, doubt) != 0;
  }

  template <class T>
  std::vector<T> take_each(fabric::Parcels parcels) {
    int64_t bytes = 0;
    for (const auto& [sender, parcel] : parcels) bytes += std::ssize(parcel);
    result_.most_bytes = std::max(result_.most_bytes, bytes);
    return fabric::decode_each<T>(std::move(parcels));
  }

  fabric::Fabric& fabric_;
  const ir::Program& program_;
  const trace::Trace& trace_;
  const JointOptions& options_;
  check::Division division_;
  size_t links_found_ = 0;  // by this rank's share, in the last round
  JointAnalysis result_;
};

}  // namespace

JointAnalysis analyse_jointly(fabric::Fabric& fabric, const ir::Program& program, const trace::Trace& trace,
                              const JointOptions& options) {
  return JointAnalyser(fabric, program, trace, options).run();
}

}  // namespace flowverify::verify
