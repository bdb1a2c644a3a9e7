#pragma once

#include "boundary/boundary.h"

namespace hive {

// An init that is a copy of the launcher.
struct ForkedInit {
  Child process;
  Channel channel;
};

// Runs `body` in new `namespaces` (CLONE_NEW* flags), with no descriptor but its channel and the standard
// three. Throws NotStarted if the process cannot be created.
ForkedInit fork_init(const std::function<void(const Channel&)>& body, int namespaces = 0);

class ForkedBoundary : public Boundary {
 public:
  const Channel& connect(const SignalReader& /*signals*/) override { return init_.value().channel; }
  void stop(bool is_empty) override;

 protected:
  const ForkedInit& adopt(ForkedInit init) { return init_.emplace(std::move(init)); }

 private:
  std::optional<ForkedInit> init_;
};

}  // namespace hive
