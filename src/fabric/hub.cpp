#include "fabric/hub.h"

#include <exception>
#include <numeric>
#include <utility>
#include <vector>

#include "fabric/threads.h"

namespace flowverify::fabric {
namespace {

// Where one process's ranks of one fabric meet. A member's number is that of its thread.
class Hub {
 public:
  Hub(Threads& threads, Layout layout, int process, std::unique_ptr<Link> link)
      : threads_(threads),
        layout_(layout),
        process_(process),
        link_(std::move(link)),
        members_(layout.ranks_in(process)),
        awake_(members_.size()),
        missing_(members_.size()) {
    std::iota(awake_.begin(), awake_.end(), 0);
  }

  Layout layout() const { return layout_; }
  int rank_of(int member) const { return layout_.first_rank_of(process_) + member; }
  const Link* link() const { return link_.get(); }

  Agreement exchange(int member, Parcels& parcels, uint32_t flags, bool sleeps) {
    Threads::Lock lock = threads_.lock();
    const int64_t before = exchanges_;
    for (auto& [to, bytes] : parcels) {
      Letters& letters = layout_.process_of(to) == process_ ? at_home_ : abroad_;
      letters.push_back({rank_of(member), to, std::move(bytes)});
    }
    parcels.clear();
    flags_ |= flags;
    members_[member].is_asleep = sleeps;
    meet(member, lock, [&] { deliver(); });
    parcels.swap(members_[member].arrived);
    return {agreed_, exchanges_ - before};
  }

  void broadcast(int member, Bytes& bytes, int root) {
    Threads::Lock lock = threads_.lock();
    if (rank_of(member) == root) offered_ = std::move(bytes);
    meet(member, lock, [&] {
      if (link_) link_->broadcast(offered_, layout_.process_of(root));
      told_ = std::exchange(offered_, {});
      yet_to_copy_ = members_.size();
    });
    lock.unlock();
    bytes = members_.size() == 1 ? std::move(told_) : told_;
    lock.lock();
    if (--yet_to_copy_ == 0) told_ = Bytes();
  }

  // Null if this process holds none of those ranks.
  std::shared_ptr<Hub> first(int member, int count) {
    Threads::Lock lock = threads_.lock();
    meet(member, lock, [&] {
      const Layout some{count, layout_.per_process};
      std::unique_ptr<Link> link = link_ ? link_->first(count) : nullptr;
      subset_ = process_ < some.processes() ? std::make_shared<Hub>(threads_, some, process_, std::move(link))
                                            : nullptr;
    });
    return subset_;
  }

  void close(int member) {
    Threads::Lock lock = threads_.lock();
    meet(member, lock, [&] {
      if (link_) link_->close();
    });
  }

 private:
  struct Member {
    bool is_asleep = false;
    Parcels arrived;
  };

  // The last member to arrive calls `hold`, while all others are paused. What it leaves stays as it is until
  // every member that is awake has come to the next meeting.
  template <class Hold>
  void meet(int member, Threads::Lock& lock, const Hold& hold) {
    if (--missing_ > 0) return threads_.pause(member, lock);
    lock.unlock();
    hold();
    lock.lock();
    missing_ = awake_.size();
    for (const int other : awake_) {
      if (other != member) threads_.resume(other);
    }
    if (members_[member].is_asleep) threads_.pause(member, lock);
  }

  void deliver() {
    std::erase_if(awake_, [&](int member) { return members_[member].is_asleep; });
    const uint32_t flags = std::exchange(flags_, 0);
    const Agreement agreement = link_ ? link_->exchange(abroad_, flags, awake_.empty()) : Agreement{flags};
    agreed_ = agreement.flags;
    exchanges_ += agreement.exchanges;
    for (Letters* letters : {&at_home_, &abroad_}) {
      for (Letter& letter : *letters) {
        const int member = letter.to - rank_of(0);
        members_[member].arrived.emplace(letter.from, std::move(letter.bytes));
        wake(member);
      }
      letters->clear();
    }
    for (int member = 0; agreed_ != kBusy && member < std::ssize(members_); ++member) wake(member);
  }

  void wake(int member) {
    if (std::exchange(members_[member].is_asleep, false)) awake_.push_back(member);
  }

  Threads& threads_;
  Layout layout_;
  int process_;
  std::unique_ptr<Link> link_;
  std::vector<Member> members_;
  std::vector<int> awake_;
  size_t missing_;  // of those that are awake

  // What members bring to a meeting.
  Letters at_home_;
  Letters abroad_;
  uint32_t flags_ = 0;
  Bytes offered_;

  // What they take from it.
  uint32_t agreed_ = 0;
  int64_t exchanges_ = 0;
  Bytes told_;
  size_t yet_to_copy_ = 0;
  std::shared_ptr<Hub> subset_;
};

class MemberFabric final : public Fabric {
 public:
  MemberFabric(std::shared_ptr<Hub> hub, int member) : hub_(std::move(hub)), member_(member) {}
  MemberFabric(const MemberFabric&) = delete;
  MemberFabric& operator=(const MemberFabric&) = delete;

  ~MemberFabric() override {
    if (hub_->link() == nullptr || std::uncaught_exceptions() > 0) return;
    try {
      hub_->close(member_);
    } catch (...) {
      // Another rank has failed. Threads passes its exception on.
    }
  }

  const Link* link() const { return hub_->link(); }
  int rank() const override { return hub_->rank_of(member_); }
  Layout layout() const override { return hub_->layout(); }

  uint32_t exchange(Parcels& parcels, uint32_t flags) override {
    return hub_->exchange(member_, parcels, flags, false).flags;
  }

  Agreement sleep(Parcels& arrived) override {
    arrived.clear();
    return hub_->exchange(member_, arrived, 0, true);
  }

  void broadcast(Bytes& bytes, int root) override { hub_->broadcast(member_, bytes, root); }

  std::unique_ptr<Fabric> first(int count) override {
    std::shared_ptr<Hub> subset = hub_->first(member_, count);
    return rank() < count ? std::make_unique<MemberFabric>(std::move(subset), member_) : nullptr;
  }

 private:
  std::shared_ptr<Hub> hub_;
  int member_;
};

}  // namespace

void run_ranks(Layout layout, int process, std::unique_ptr<Link> link, int cores, const RankBody& body) {
  Threads threads(layout.ranks_in(process), cores);
  const auto hub = std::make_shared<Hub>(threads, layout, process, std::move(link));
  threads.run([&](int member) {
    MemberFabric fabric(hub, member);
    body(fabric);
  });
}

const Link* link_of(const Fabric& fabric) {
  const auto* member = dynamic_cast<const MemberFabric*>(&fabric);
  return member != nullptr ? member->link() : nullptr;
}

}  // namespace flowverify::fabric
