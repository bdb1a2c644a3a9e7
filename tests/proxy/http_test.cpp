#include "net/http_parser.h"
#include "proxy/outgoing_request.h"
#include "proxy/redactor.h"
#include "tests/failure.h"

namespace hive {
namespace {

using namespace std::string_literals;

TEST(HttpParser, ReadsAChunkedBodyByteByByteAndLeavesTheNextMessage) {
  for (const auto& [body, expected] :
       {std::pair{"0\r\n\r\n"s, ""}, {"1\r\na\r\n02;x=y\r\nbc\r\n0\r\nDigest: d\r\n\r\n"s, "abc"}}) {
    std::string input = "PUT / HTTP/1.1\r\nTransfer-Encoding: Chunked\r\n\r\n";
    HttpRequest request = take_request(input).value();
    std::string content;
    for (const char byte : body + "next") content += request.body.take_content(input += byte);
    EXPECT_TRUE(request.body.is_done());
    EXPECT_EQ(content, expected);
    EXPECT_EQ(input, "next");
  }
}

TEST(HttpParser, BoundsHeadsAndChunkLines) {
  std::string input = "HTTP/1.1 200 OK\r\nA: " + std::string(max_response_head_size, 'a');
  EXPECT_THAT(failure_of([&] { take_response(input, "GET"); }), HasSubstr("over 256 KiB"));
  input = "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;" + std::string(largest_head, 'a');
  EXPECT_THAT(failure_of([&] { take_request(input).value().body.take_content(input); }),
              HasSubstr("over 32 KiB"));
  input = "GET / HTTP/1.1\nA: b\n\n";
  EXPECT_THAT(failure_of([&] { take_request(input); }), HasSubstr("not a valid HTTP/1"));
}

TEST(OutgoingRequest, ConnectionCannotRemoveTheFramingOrTheHost) {
  std::string input =
      "POST http://a.test/x HTTP/1.0\r\nHost: b.test\r\nConnection: content-length, host, x-hop\r\n"
      "X-Hop: 1\r\nProxy-Authorization: p\r\nContent-Length: 1, 1\r\nX-End: 2\r\n\r\n";
  const HttpRequest request = take_request(input).value();
  EXPECT_EQ(serialize_head(prepare_request(request, find_target(request.head, {})).head),
            "POST /x HTTP/1.1\r\nHost: a.test\r\nX-End: 2\r\nContent-Length: 1\r\n\r\n");
}

TEST(Redactor, HoldsBackOnlyWhatCouldBeginASecret) {
  Redactor redactor({"secret-0123456789", "short"});
  EXPECT_EQ(redactor.pass("short data: s\n\n"), "short data: s\n\n");
  EXPECT_EQ(redactor.pass("a secret-01"), "a ");
  EXPECT_EQ(redactor.pass("x sec"), "secret-01x ");
  EXPECT_EQ(redactor.pass("ret-0123456789"), std::string(17, '*'));
  EXPECT_EQ(redactor.pass("sec"), "");
  EXPECT_EQ(redactor.flush(), "sec");
}

TEST(Redactor, FindsOverlappingAndEncodedSecrets) {
  Redactor redactor({"abcdefghij/ab"});
  std::string output;
  for (const char byte : "abcdefghij/abcdefghij/ab"s) output += redactor.pass({byte});
  EXPECT_EQ(output + redactor.flush(), std::string(24, '*'));
  EXPECT_EQ(redactor.redact("abcdefghij%2Fab abcdefghij\\/ab"), "*************** **************");
}

TEST(Redactor, ReleasesTheEndOfAWebSocketMessageButNotOfAnyOtherPiece) {
  const Redactor redactor({"secret-0123456789"});
  const std::string frame = "\x82\x7e\x01\x00"s + std::string(256, 's');
  EXPECT_EQ(UpgradeRedactor(redactor).pass(frame), frame);
  UpgradeRedactor other_protocol(redactor);
  EXPECT_EQ(other_protocol.pass("a sec"), "a ");
  EXPECT_EQ(other_protocol.pass(""), "sec");
}

}  // namespace
}  // namespace hive
