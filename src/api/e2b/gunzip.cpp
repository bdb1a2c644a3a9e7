#include "api/e2b/gunzip.h"

#include <array>

#include "net/http.h"

namespace hive {

Gunzip::Gunzip(Sink sink) : sink_(std::move(sink)) {
  constexpr int with_gzip_header = 16;
  if (inflateInit2(&stream_, MAX_WBITS + with_gzip_header) != Z_OK) throw std::bad_alloc();
}

void Gunzip::feed(std::string_view piece) {
  stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(piece.data()));
  stream_.avail_in = static_cast<uInt>(piece.size());
  std::array<char, 65536> buffer;
  do {
    // Several streams in a row are one gzip file.
    if (is_whole_) ::inflateReset(&stream_);
    stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_.avail_out = buffer.size();
    const int result = ::inflate(&stream_, Z_NO_FLUSH);
    is_whole_ = result == Z_STREAM_END;
    if (!is_whole_ && result != Z_OK && result != Z_BUF_ERROR)
      throw Rejection(400, "the body is not valid gzip");
    sink_({buffer.data(), buffer.size() - stream_.avail_out});
  } while (stream_.avail_in > 0 || (stream_.avail_out == 0 && !is_whole_));
}

void Gunzip::finish() const {
  if (!is_whole_) throw Rejection(400, "the gzip body was cut short");
}

}  // namespace hive
