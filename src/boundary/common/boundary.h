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
  virtual void add_duties(Duties& /*duties*/) {}
  // Gives the process whose end means that the boundary is gone.
  virtual const Child& start(const Supervisor& supervisor) = 0;
  virtual const Channel& connect(const Supervisor& supervisor) = 0;
  // Returns once none of the agent's processes is left. `is_over` if the keeper said so already.
  virtual void stop(bool is_over) = 0;
};

// A boundary whose keeper is a copy of the launcher.
class ForkedBoundary : public Boundary {
 public:
  const Channel& connect(const Supervisor& /*supervisor*/) override { return channel_; }
  void stop(bool is_over) override;

 protected:
  const Child& fork_keeper(const Supervisor& supervisor, const std::function<int(const Channel&)>& body,
                           int namespaces = 0);

 private:
  Channel channel_;
  std::optional<Child> keeper_;
};

}  // namespace hive
