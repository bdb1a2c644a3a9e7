#include "proxy/git/live_git.h"

namespace hive {

LiveGit::LiveGit(const ProxySpec& spec, Keyring& keyring, RunCa* first_ca)
    : keyring_(keyring), first_ca_(first_ca) {
  replace(spec);
}

GitService* LiveGit::service() const {
  const std::lock_guard lock(mutex_);
  return current_ != nullptr ? &current_->service : nullptr;
}

// More programs trust the first CA, so it signs whenever it can.
RunCa* LiveGit::ca_for(const Destination& destination) const {
  if (first_ca_ != nullptr && first_ca_->can_sign_for(destination.host)) return first_ca_;
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find_if(later_cas_, [&](const RunCa& ca) { return ca.can_sign_for(destination.host); });
  return found == later_cas_.end() ? nullptr : &*found;
}

bool LiveGit::replace(const ProxySpec& spec) {
  Strings uncovered;
  for (const auto& spelling : spec.intercepted_for_git) {
    if (const Destination destination = Destination::parse(spelling).value(); ca_for(destination) == nullptr)
      append_unique(uncovered, destination.host);
  }
  keyring_.intercept_for_git(spec.intercepted_for_git);
  const std::lock_guard lock(mutex_);
  if (!uncovered.empty()) later_cas_.emplace_back(uncovered);
  const GitSpec* before = current_ != nullptr ? &current_->spec : nullptr;
  if (before != nullptr && spec.git &&
      serialize_proxy_spec({.git = *before}) == serialize_proxy_spec({.git = spec.git}))
    return false;
  const bool is_less = before != nullptr && (!spec.git || spec.git->access < before->access ||
                                             spec.git->patterns.size() < before->patterns.size());
  if (is_less) keyring_.remove(lfs_credential);
  const auto can_sign_for = [this](const Destination& destination) { return ca_for(destination) != nullptr; };
  current_ = spec.git ? &versions_.emplace_back(*spec.git, keyring_, can_sign_for) : nullptr;
  return is_less;
}

std::string LiveGit::later_certificates() const {
  const std::lock_guard lock(mutex_);
  std::string certificates;
  for (const RunCa& ca : later_cas_) certificates += ca.certificate();
  return certificates;
}

void LiveGit::finish() {
  const std::lock_guard lock(mutex_);
  for (Version& version : versions_) version.service.finish();
}

}  // namespace hive
