#pragma once

#include "checkpoint/undo_plan.h"

namespace hive {

// Returns the path in the run's work folders that `path` stands for, or throws if it lies outside them.
Path path_to_undo(const Path& path, const CheckpointSpec& spec);

// Plans and carries out an undo. Only one of these exists at a time, in all processes together.
class Undo {
 public:
  explicit Undo(UserFolders folders);

  [[nodiscard]] BlobStore& store() { return store_; }

  // Call this first. It throws a refusal if a run is under way in the work folders.
  void claim_folders(const CheckpointSpec& spec) const;
  // Saves the present state, and decides on the steps. The checkpoint must outlive this object.
  void plan(const Checkpoint& checkpoint, const UndoChoices& choices);

  [[nodiscard]] bool has_work() const;
  // Each row has an action, a path and a detail. What is left alone comes last.
  [[nodiscard]] std::vector<Strings> rows() const;
  [[nodiscard]] Strings cautions() const;
  // Two plans have the same fingerprint if they do the same to the same paths.
  [[nodiscard]] std::string fingerprint() const;

  struct Result {
    std::string saved_as;  // Undoing this run takes the undo back.
    Strings failures;
  };
  // Says what could not be restored. Like claim_folders(), it refuses if a run is under way.
  Result carry_out();

 private:
  UserFolders folders_;
  BlobStore store_;
  Fd turn_;
  const Checkpoint* undone_ = nullptr;
  Snapshot now_;
  std::vector<UndoStep> steps_;
};

}  // namespace hive
