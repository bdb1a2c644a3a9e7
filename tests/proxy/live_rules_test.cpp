#include <sys/socket.h>

#include <array>
#include <future>

#include "ipc/proxy_messages.h"
#include "net/sockets.h"
#include "proxy/control.h"
#include "proxy/proxy.h"
#include "tests/failure.h"

// These tests connect only to a listener of their own on loopback.
namespace hive {
namespace {

class RuleReplacement : public testing::Test {
 protected:
  static Deadline soon() { return deadline_after(std::chrono::seconds(30)); }

  static std::string next_head(Stream& stream) {
    while (!mentions(stream.input(), "\r\n\r\n")) stream.receive(soon());
    return std::exchange(stream.input(), {});
  }

  [[nodiscard]] ProxySpec allowing() const { return {.allow = {HostRule::parse(address_)}}; }

  Channel::Packet send_rules(const std::string& content) {
    const auto [launcher, control] = Channel::pair();
    const Fd file = memory_file(content);
    launcher.send(ProxyMessageType::replace_rules, 0, {}, {file.get()});
    EXPECT_TRUE(serve_control_message(control, replacer_));
    Channel::Packet answer = launcher.receive().value();
    EXPECT_EQ(static_cast<ProxyMessageType>(answer.kind), ProxyMessageType::rules_replaced);
    return answer;
  }

  void replace(const ProxySpec& spec) { EXPECT_EQ(send_rules(serialize_proxy_spec(spec)).value, 1); }

  Stream open_client(const std::string& request) {
    std::array<int, 2> ends{};
    check(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a connection");
    sessions_.push_back(std::async(std::launch::async, [this, end = ends[1]] {
      Stream served{Fd(end)};
      proxy_.serve_client(served);
    }));
    Stream client{Fd(ends[0])};
    client.send(request, soon());
    return client;
  }

  Stream accept_connection() {
    EXPECT_TRUE(wait_readable({listener_.get()}, soon()));
    never_block(listener_.get());
    return Stream(Fd(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
  }

  static void answer(Stream& server, Stream& client) {
    next_head(server);
    server.send("HTTP/1.1 204 None\r\n\r\n", soon());
    EXPECT_THAT(next_head(client), HasSubstr(" 204 "));
  }

  Fd listener_ = listen_on(0);
  std::string address_ = text("127.0.0.1:{}", local_port(listener_.get()));
  std::string get_ = text("GET http://{}/ HTTP/1.1\r\n\r\n", address_);
  ProxySpec spec_{
      .credentials = {
          {.name = "model", .scopes = {{"http://" + address_ + "/v1", {"* /**"}, true}}, .route = "model"}}};
  Fd log_ = memory_file("");
  Journal journal_{log_.get()};
  Proxy proxy_{spec_, journal_, {}};
  SpecReplacer replacer_ = [this](const ProxySpec& spec, const std::vector<Fd>& /*listeners*/) {
    return proxy_.replace(spec);
  };
  std::vector<std::future<void>> sessions_;
};

TEST_F(RuleReplacement, EveryLaterRequestIsJudgedByTheNewRules) {
  Stream refused = open_client(get_);
  EXPECT_THAT(next_head(refused), HasSubstr(" 403 "));
  replace(allowing());
  Stream client = open_client(get_);
  Stream server = accept_connection();
  answer(server, client);
  replace(allowing());
  client.send(get_, soon());
  answer(server, client);

  replace({});
  client.send(get_, soon());
  EXPECT_THAT(next_head(client), HasSubstr(" 403 "));
  EXPECT_THAT(failure_of([&] { server.receive(soon()); }), HasSubstr("the connection broke"));
}

TEST_F(RuleReplacement, OnlyATunnelThatIsNowDeniedEnds) {
  replace(allowing());
  Stream client = open_client(text("CONNECT {} HTTP/1.1\r\n\r\n", address_));
  Stream server = accept_connection();
  EXPECT_THAT(next_head(client), HasSubstr(" 200 "));
  ProxySpec spec = allowing();
  spec.deny = {HostRule::parse("other.test")};
  replace(spec);
  client.send(get_, soon());
  answer(server, client);

  spec.deny = {HostRule::parse("127.0.0.0/8")};
  replace(spec);
  EXPECT_FALSE(client.try_receive(soon()));
  EXPECT_THAT(failure_of([&] { server.receive(soon()); }), HasSubstr("the connection broke"));
}

TEST_F(RuleReplacement, RoutesStayAndARequestUnderWayIsToldOfItsDenial) {
  replace({});
  Stream client = open_client("GET /model/ HTTP/1.1\r\n\r\n");
  Stream server = accept_connection();
  next_head(server);
  replace({.mode = NetworkMode::none});
  EXPECT_THAT(next_head(client), AllOf(HasSubstr(" 403 "), HasSubstr("--network none")));
}

TEST_F(RuleReplacement, AConnectionApprovedJustBeforeIsJudgedAgain) {
  replace(allowing());
  StandIns stand_ins;
  const Dialer dialer(proxy_.rules(), journal_, stand_ins, {});
  const Approval approval = dialer.authorise(Destination::parse(address_).value());
  EXPECT_NE(dialer.dial(approval, Payload::opaque), nullptr);
  replace({});
  EXPECT_THAT(failure_of([&] { return dialer.dial(approval, Payload::opaque); }), HasSubstr("is denied"));
}

TEST_F(RuleReplacement, RulesThatCannotBeReadChangeNothing) {
  replace(allowing());
  const auto before = proxy_.rules().current();
  const Channel::Packet refusal = send_rules("not a spec");
  EXPECT_EQ(refusal.value, 0);
  EXPECT_NE(refusal.text, "");

  auto [launcher, control] = Channel::pair();
  launcher.send(ProxyMessageType::replace_rules);
  EXPECT_TRUE(serve_control_message(control, replacer_));
  EXPECT_EQ(launcher.receive().value().value, 0);
  EXPECT_EQ(proxy_.rules().current(), before);

  launcher.close();
  EXPECT_FALSE(serve_control_message(control, replacer_));
  EXPECT_FALSE(serve_control_message(Channel(make_pipe().read), replacer_));
}

}  // namespace
}  // namespace hive
