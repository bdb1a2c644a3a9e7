#pragma once

#include "sandbox/providers/provider.h"

namespace hive {

// One series of snapshots: the shared ones of an environment on one provider, or those of one tenant.
//
// Each generation is a folder that is written once. A small index says which generations are in use, and
// replacing that file is the only step that changes anything. So a save that is cut short only leaves a
// folder that nothing refers to, which the next save removes.
class Snapshots {
 public:
  struct Index {
    std::string current;
    std::string previous;
    std::string saved_by;  // This is the id of the sandbox that `current` was copied from.
    // This maps the aside_key() of each sandbox that lost a race to its generation.
    StringMap set_aside;
  };

  // Opens the tenant's series if the record has a tenant, and the shared one otherwise.
  explicit Snapshots(const SandboxRecord& record);
  static Snapshots base_of(SandboxRecord record);

  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] Index index() const;

  // Gives the sandbox a copy of the current generation as its tree. Returns false if there is none.
  bool give_copy(const Sandbox& sandbox) const;
  // Tells whether another generation has become current, and has taken over from the one that the sandbox's
  // tree was copied from or saved as. Changes to the tree since then are not looked at.
  [[nodiscard]] bool supersedes(const SandboxRecord& sandbox) const;
  enum class Save {
    // If another sandbox has saved since this tree was copied, the new generation is set aside.
    unless_overtaken,
    regardless,
    by_moving,  // This is like `regardless`, but the tree is moved, so the sandbox loses it.
  };
  // Saves the sandbox's tree as a new generation, and says so. The sandbox must not be running.
  void save(const SandboxRecord& sandbox, Save how) const;
  // Makes the previous generation, or the named one, current. The current one becomes the previous.
  void restore(const std::optional<std::string>& generation) const;
  void remove() const;

  // Copies the current generation ahead of time, so that the next give_copy() only has to rename it.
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
// Returns a digest of the settings that the set-up's result depends on.
std::string recipe_digest(const Sandbox& sandbox);
// Returns the time at which the sandbox's tree was last made, copied or saved. Returns nothing if its root
// filesystem may have changed since.
std::optional<std::int64_t> time_of_last_copy(const SandboxRecord& sandbox);
void note_writable_root(const SandboxRecord& sandbox);
// Gives the sandbox an empty workspace and an empty home folder.
void give_empty_tree(const Sandbox& sandbox);

}  // namespace hive
