#pragma once

#include "sandbox/providers/provider.h"

namespace hive {

// One line of snapshots: an environment's shared base on one provider, or one tenant's own.
//
// Each generation is a folder that is written once. One small index says which are in use, and replacing
// that file is the only step that changes anything: a save that is cut short leaves a folder that nothing
// names.
class Snapshots {
 public:
  struct Index {
    std::string current;
    std::string previous;
    std::string saved_by;   // The id of the sandbox that `current` was copied from.
    Environment set_aside;  // By the aside_key() of a sandbox that lost a race.
  };

  // The tenant's line if the record has a tenant.
  explicit Snapshots(const SandboxRecord& record);
  static Snapshots base_of(SandboxRecord record);

  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] Index index() const;

  // Gives the sandbox a copy of the current generation as its tree. False if there is none.
  bool give_copy(const Sandbox& sandbox) const;
  enum class Save {
    unless_overtaken,  // If another was saved since its tree was made, it is set aside instead.
    regardless,
    by_moving,  // The same, and the sandbox loses its tree.
  };
  // The sandbox must not be running. Says what it did.
  void save(const SandboxRecord& sandbox, Save how) const;
  // The previous generation, or the named one, becomes current, and the current one previous.
  void restore(const std::optional<std::string>& generation) const;
  void remove() const;

  // So that the next give_copy() is a rename.
  void make_spare() const;
  void make_spare_in_background() const;

 private:
  void store(const Index& index) const;
  void collect_garbage() const;

  SandboxRecord record_;
  Path folder_;
};

Path snapshots_folder();
inline constexpr const char* spare_command = "sandbox-spare";

std::string aside_key(const SandboxRecord& sandbox);
// Of what the init script's result depends on.
std::string recipe_digest(const Sandbox& sandbox);
// A tree with nothing in it.
void give_empty_tree(const Sandbox& sandbox);

}  // namespace hive
