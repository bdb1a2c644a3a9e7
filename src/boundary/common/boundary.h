#pragma once

#include "boundary/common/supervisor.h"
#include "boundary/common/warden.h"
#include "plan/plan.h"

namespace hive {

// How a keeper is started, and what surrounds it.
class Boundary {
 public:
  Boundary() = default;
  Boundary(const Boundary&) = delete;
  Boundary& operator=(const Boundary&) = delete;
  virtual ~Boundary() = default;

  [[nodiscard]] virtual bool shares_terminal() const { return true; }
  // Whether the agent may start on a Leash.
  [[nodiscard]] virtual bool can_leash() const { return false; }
  virtual void add_duties(Duties& /*duties*/) {}
  // Gives the process whose end means that the boundary is gone.
  virtual const Child& start(const Supervisor& supervisor) = 0;
  virtual const Channel& connect(const Supervisor& supervisor) = 0;
  // Returns once none of the agent's processes is left. `is_over` if the keeper said so already.
  virtual void stop(bool is_over) = 0;
};

// A keeper that is a copy of the launcher.
struct ForkedKeeper {
  Child process;
  Channel channel;
};
ForkedKeeper fork_keeper(const std::function<int(const Channel&)>& body, int namespaces = 0);

class ForkedBoundary : public Boundary {
 public:
  const Channel& connect(const Supervisor& /*supervisor*/) override { return keeper_.value().channel; }
  void stop(bool is_over) override;

 protected:
  const ForkedKeeper& adopt(ForkedKeeper keeper) { return keeper_.emplace(std::move(keeper)); }

 private:
  std::optional<ForkedKeeper> keeper_;
};

}  // namespace hive
