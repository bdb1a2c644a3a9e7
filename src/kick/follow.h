#pragma once

#include "support/fd.h"
#include "support/json.h"

namespace hive {

struct TranscriptPiece {
  // These are whole lines of valid UTF-8. They hold nothing that the scan would take for a secret, and no
  // control character but tabs and line ends.
  std::string text;
  // Reading goes on from this offset. It is not a count of the bytes in `text`.
  size_t next = 0;
  // This is the kick's entry, once the kick has ended and nothing is left to read.
  std::optional<Json> result;
};

// Returns about 1 MiB at most of a kick's transcript. `offset` is 0, or the `next` of an earlier piece. If
// there is nothing new and the kick is busy, this waits until there is, or until the deadline. Throws if
// there is no such kick.
TranscriptPiece read_transcript(const std::string& id, size_t offset, Deadline deadline = Clock::now());

}  // namespace hive
