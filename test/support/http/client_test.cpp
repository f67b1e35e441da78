#include "support/http/client.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <atomic>
#include <thread>

#include "messages/model/text.hpp"
#include "support/http/base64.hpp"
#include "support/http/proxy.hpp"
#include "test/support/loopback/fixtures.hpp"
#include "test/support/loopback/raw_server.hpp"

namespace nodetide::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

std::string failure_to_send(const http::Route& route, const http::Request& request) {
  return failure_of([&] { http::Client().send(route, request); });
}

TEST(Http, SendsTheRequestAndReusesItsConnection) {
  const Server server(in_turn({{.status = 201, .body = "made", .headers = {{"Retry-After", "7"}}}}));
  http::Client client;
  const http::Reply reply =
      client.send({}, {.method = "PUT", .url = server.url() + "/a?b=c", .headers = {{"X-Key", "v"}}, .body = "hello"});
  client.send({}, {.url = server.url()});

  EXPECT_EQ(reply.status, 201);
  EXPECT_EQ(reply.body, "made");
  EXPECT_EQ(reply.retry_after(), Duration(7s));
  const auto seen = server.received();
  EXPECT_EQ(seen[0].method + " " + seen[0].target + " " + seen[0].body, "PUT /a?b=c hello");
  EXPECT_EQ(seen[0].header("X-Key"), "v");
  EXPECT_THAT(seen[0].header("User-Agent"), StartsWith("nodetide/"));
  EXPECT_EQ(seen[1].method, "GET");
  EXPECT_EQ(seen[1].client_port, seen[0].client_port);
}

TEST(Http, FollowsNoRedirect) {
  const Server server(in_turn({{.status = 307, .headers = {{"Location", "/elsewhere"}}}}));
  EXPECT_EQ(http::Client().send({}, {.url = server.url()}).failure(), CallFailure::Rejected);
  EXPECT_EQ(server.received().size(), 1U);
}

TEST(Http, TellsNeverSentFromMayHaveLanded) {
  std::string closed;
  {
    const Server server(in_turn({{.delay = for_ever}}));
    closed = server.url();
    EXPECT_THAT(failure_to_send({}, {.method = "POST", .url = closed, .timeout = 500ms}), StartsWith("Uncertain"));
    EXPECT_THAT(failure_to_send({}, {.url = closed, .answer_timeout = 500ms}), StartsWith("Uncertain: no answer"));
    EXPECT_THAT(failure_to_send({}, {.url = closed, .headers = {{"A", "b\r\nC: d"}}}), StartsWith("Unreachable"));
  }
  EXPECT_THAT(failure_to_send({}, {.method = "POST", .url = closed}), StartsWith("Unreachable"));
}

TEST(Http, RepeatsAReadButNeverAWriteWhenAReusedConnectionDies) {
  for (const std::string method : {"GET", "POST"}) {
    std::atomic<int> requests = 0;
    const RawServer server([&](const Peer& peer) {
      while (!peer.read_until("\r\n\r\n").empty() && ++requests != 2) {
        peer.write("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
      }
    });
    http::Client client;
    client.send({}, {.url = server.url()});
    const std::string failure = failure_of([&] { client.send({}, {.method = method, .url = server.url()}); });
    EXPECT_THAT(failure, StartsWith(method == "GET" ? "no error" : "Uncertain"));
    EXPECT_EQ(requests, method == "GET" ? 3 : 2);
  }
}

TEST(Http, AFailedLastCheckSendsNothing) {
  const Server server(in_turn({{}}));
  const http::Request request{.url = server.url(), .before_send = [] { throw std::logic_error("too late"); }};
  EXPECT_THROW(http::Client().send({}, request), std::logic_error);
  EXPECT_TRUE(server.received().empty());
}

TEST(Http, AHangingCallHoldsUpNoOtherAndCanBeCancelled) {
  const Server server(in_turn({{.delay = for_ever}, {.body = "quick"}}));
  http::Client client;
  const std::jthread hanging([&](const std::stop_token& stop) {
    EXPECT_EQ(failure_of([&] { client.send({}, {.url = server.url(), .timeout = {}, .stop = stop}); }),
              "Uncertain: the call was cancelled");
  });
  ASSERT_TRUE(server.await(1));
  EXPECT_EQ(client.send({}, {.url = server.url()}).body, "quick");
}

TEST(Http, StreamsABodyThenSleepsUntilSilenceEndsIt) {
  const Server server(in_turn({{.body = "events", .linger = for_ever}}));
  std::string streamed;
  const auto sleeps = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  long sleeps_before = 0;
  const auto take = [&](std::string_view piece) {
    streamed += piece;
    sleeps_before = sleeps();
  };
  EXPECT_THAT(failure_to_send({}, {.url = server.url(), .timeout = {}, .silence_timeout = 2s, .on_body = take}),
              StartsWith("Uncertain: the connection was silent"));
  EXPECT_EQ(streamed, "events");
  EXPECT_LT(sleeps() - sleeps_before, 10);
}

TEST(Http, LimitsTheSizeOfReplies) {
  const std::string big(200'000, 'x');
  const Server server(in_turn({{.body = big}, {.status = 403, .body = big}}));
  EXPECT_THAT(failure_to_send({}, {.url = server.url(), .limit_bytes = 1000}), HasSubstr("limit of 1000 bytes"));
  const http::Reply refusal = http::Client().send({}, {.url = server.url()});
  EXPECT_EQ(refusal.failure(), CallFailure::Denied);
  EXPECT_EQ(refusal.body.size(), http::largest_error_bytes);
}

TEST(Http, VerifiesTheServerByAuthorityAndName) {
  const Identity authority = make_authority();
  const Server server(in_turn({{}}), ServerTls{issue(authority, "server", "DNS:api.test")});
  const std::string trusted = authority.certificate;
  const http::Request request{.url = server.url()};
  const auto refused = AllOf(StartsWith("Unreachable"), HasSubstr("certificate"));

  EXPECT_THAT(failure_to_send({.server_name = "api.test"}, request), refused);
  EXPECT_THAT(failure_to_send({.authority = make_authority().certificate, .server_name = "api.test"}, request),
              StartsWith("Unreachable"));
  EXPECT_THAT(failure_to_send({.authority = trusted}, request), refused);
  EXPECT_THAT(failure_to_send({.authority = trusted, .server_name = "other.test"}, request), refused);
  EXPECT_TRUE(server.received().empty());

  EXPECT_EQ(failure_to_send({.authority = trusted, .server_name = "api.test"}, request), "no error");
  EXPECT_EQ(server.received().at(0).server_name, "api.test");
  EXPECT_EQ("https://" + server.received().at(0).header("Host"), server.url());
  EXPECT_EQ(failure_to_send({.insecure = true}, request), "no error");
}

TEST(Http, AnOpenConnectionIsNotReusedUnderAnotherAuthority) {
  const Identity authority = make_authority();
  const Server server(in_turn({{}}), ServerTls{issue(authority, "server")});
  http::Client client;
  client.send({.authority = authority.certificate}, {.url = server.url()});
  EXPECT_THAT(failure_of([&] { client.send({.authority = make_authority().certificate}, {.url = server.url()}); }),
              StartsWith("Unreachable"));
}

TEST(Http, TunnelsThroughAProxyToTheRealAddress) {
  const Identity authority = make_authority();
  const Server server(in_turn({{.body = "through"}}), ServerTls{issue(authority, "server", "DNS:api.test")});
  std::string asked;
  {
    const RawServer proxy([&](const Peer& peer) {
      asked = peer.read_until("\r\n\r\n");
      peer.write("HTTP/1.1 200 Connection established\r\n\r\n");
      peer.relay_to(server.port());
    });
    const http::Route route{.authority = authority.certificate, .server_name = "api.test", .proxy = proxy.url()};
    EXPECT_EQ(http::Client().send(route, {.url = server.url()}).body, "through");
  }
  EXPECT_THAT(asked, StartsWith("CONNECT 127.0.0.1:" + std::to_string(server.port())));
}

TEST(Http, AProxysRefusalMeansNeverSent) {
  const Server server(in_turn({{}}));
  const RawServer proxy([](const Peer& peer) {
    if (!peer.read_until("\r\n\r\n").empty()) peer.write("HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
  });
  const std::string url = "https://127.0.0.1:" + std::to_string(server.port());
  EXPECT_THAT(failure_to_send({.proxy = proxy.url()}, {.method = "POST", .url = url}), StartsWith("Unreachable"));
}

TEST(Proxies, FollowTheEnvironment) {
  const ScopedVariable secure("HTTPS_PROXY", "secure");
  const ScopedVariable unset("HTTP_PROXY", "");
  const ScopedVariable plain("http_proxy", "plain");
  const ScopedVariable exempt("NO_PROXY",
                              " 192.0.2.0/25, Corp.test ,.svc,*.star.test,one.test:8443,2001:db8::/32,:,/,");
  const auto rules = http::ProxyRules::from_environment();
  const std::vector<std::pair<std::string, std::string>> cases{{"https://api.test", "secure"},
                                                               {"http://api.test", "plain"},
                                                               {"https://192.0.2.127:6443", ""},
                                                               {"https://192.0.2.128", "secure"},
                                                               {"https://corp.test", ""},
                                                               {"https://API.corp.test", ""},
                                                               {"https://notcorp.test", "secure"},
                                                               {"https://kubernetes.svc", ""},
                                                               {"https://svc", "secure"},
                                                               {"https://a.star.test", ""},
                                                               {"https://one.test:8443", ""},
                                                               {"https://one.test", "secure"},
                                                               {"https://[2001:db8::1]:6443", ""},
                                                               {"https://[2001:db9::1]", "secure"},
                                                               {"https://localhost", ""},
                                                               {"https://127.0.0.9", ""},
                                                               {"https://[::1]", ""}};
  for (const auto& [url, proxy] : cases)
    EXPECT_EQ(rules.proxy_for(http::parse_url(url).value_or(http::Url{})), proxy) << url;
  EXPECT_EQ((http::ProxyRules{.https = "secure", .exempt = "*"}.proxy_for({.scheme = "https", .host = "a.test"})), "");
}

TEST(Encodings, RoundTrip) {
  for (const std::string text : {"", "a", "ab", "abc", "\xff\n&=+ /?#"}) {
    EXPECT_EQ(http::decode_base64(" " + http::encode_base64(text) + "\r\n"), text);
    const http::Query query{{"k" + text, text}};
    EXPECT_EQ(http::parse_query(http::format_query(query)), query);
  }
  EXPECT_EQ(http::encode_base64("user:pw"), "dXNlcjpwdw==");
  EXPECT_EQ(http::decode_base64("not base64!!"), std::nullopt);
  EXPECT_EQ(http::escape("a b/c"), "a%20b%2Fc");
}

}  // namespace
}  // namespace nodetide::test
