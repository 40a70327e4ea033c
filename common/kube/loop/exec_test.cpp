// Exec plugins, played by shell scripts, against a server that knows some tokens.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <set>
#include <thread>

#include "common/kube/loop/loop.h"
#include "common/kube/loop/subprocess.h"
#include "common/kube/testing/fake_loop.h"

namespace kferry::kube {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view kVersion = "client.authentication.k8s.io/v1";

// Answers with the credential that it was given. A watch stays open.
class World : public testing::FakeLoop {
 public:
  std::unique_ptr<Transport> connect(Credentials credentials) override {
    return std::make_unique<Server>(*this, credentials.token + credentials.key_pem);
  }

  // Lets as much real time pass as the loop sees, for the plugin is a real process.
  void await(const std::function<bool()>& done) {
    for (int i = 0; i < 1500 && !done(); ++i) {
      std::this_thread::sleep_for(10ms);
      run_for(10ms);
    }
    ASSERT_TRUE(done());
  }

  std::set<std::string> refused;
  std::vector<std::string> presented;

 private:
  struct Server final : Transport {
    Server(World& its_world, std::string given) : world(its_world), credential(std::move(given)) {}

    Handle send(Request /*request*/, Receiver receiver) override {
      world.presented.push_back(credential);
      const Response response{world.refused.contains(credential) ? 401 : 200, credential};
      return world.after({}, [response, receiver] {
        if (receiver.on_data && response.status == 200) {
          receiver.on_data("");
        } else {
          receiver.on_done(response);
        }
      });
    }
    void renew(ConnectionPool /*pool*/) override {}

    World& world;
    std::string credential;
  };
};

class Exec : public ::testing::Test {
 protected:
  Exec() { std::filesystem::create_directories(folder); }
  ~Exec() override { std::filesystem::remove_all(folder); }

  ExecCommand script(std::string text) const {
    return {"sh", {"-c", std::move(text)}, {{"DIR", folder}}, std::string(kVersion)};
  }

  std::string output_of(const ExecCommand& command, ProgramLimits limits = {}) {
    std::optional<Result<std::string>> outcome;
    const Handle run =
        run_program(world, command, limits, [&](const Result<std::string>& got) { outcome = got; });
    world.await([&] { return outcome.has_value(); });
    return outcome.value() ? **outcome : outcome->error().message;
  }

  // The process whose number a script wrote to the file "pid".
  pid_t await_pid() {
    world.await([&] { return file("pid").ends_with('\n'); });
    return std::stoi(file("pid"));
  }

  std::string file(const char* name) const { return read_file(folder / name).value_or(""); }
  size_t runs() const { return file("runs").size(); }

  void plugin_does(std::string_view text) const { std::ofstream(folder / "plugin") << text; }

  void plugin_prints(std::string_view status) const {
    plugin_does(fmt::format("echo '{{apiVersion: {}, kind: ExecCredential, status: {{{}}}}}'",
                            kVersion, status));
  }

  std::string expiry(Duration in) const {
    return fmt::format("expirationTimestamp: \"{}\"", format_time(world.now().wall + in));
  }

  // What the server saw, or why it saw nothing.
  std::string call(std::string_view method = "GET") {
    std::optional<Result<Response>> answer;
    const Handle sent = transport->send(
        {.method = method}, {.on_done = [&](const Result<Response>& got) { answer = got; }});
    EXPECT_FALSE(answer);
    world.await([&] { return answer.has_value(); });
    if (answer.value()) return (*answer)->status == 200 ? (*answer)->body : "refused";
    EXPECT_EQ(answer->error().kind, Failure::Unavailable);
    return answer->error().message;
  }

  const std::filesystem::path folder = fmt::format("{}kferry-{}", ::testing::TempDir(), getpid());
  World world;
  std::unique_ptr<Transport> transport = make_exec_transport(
      world,
      {.exec = script(R"(text=$(cat "$DIR/plugin"); printf . >>"$DIR/runs"; eval "$text")")});
};

TEST_F(Exec, AProgramGetsItsWordsAndVariablesAndNothingElse) {
  EXPECT_EQ(output_of({"echo", {"$HOME", "a; b", "*"}}), "$HOME a; b *\n");
  EXPECT_EQ(output_of({"printenv", {"HOME", "PATH"}, {{"HOME", "new"}}}),
            fmt::format("new\n{}\n", std::getenv("PATH")));
  const int ours = open(folder.c_str(), O_RDONLY);
  EXPECT_EQ(output_of(script(fmt::format("cat; test -e /proc/$$/fd/{} || echo closed", ours))),
            "closed\n");
  close(ours);
}

TEST_F(Exec, AProgramThatFailsIsDescribedWithoutItsOutput) {
  EXPECT_EQ(output_of(script("echo s3cret; echo s3cret >&2; exit 3")), "exited with status 3");
  EXPECT_EQ(output_of(script("kill -PIPE $$")), "was ended by signal 13");
  EXPECT_EQ(output_of({folder / "missing"}), "cannot be started: No such file or directory");
  EXPECT_EQ(output_of({"yes"}), "printed more than 1024 KiB");
  EXPECT_EQ(output_of({"sleep", {"60"}}, {.time = 50ms}), "did not finish within 50ms");
}

TEST_F(Exec, NoProcessIsLeftBehind) {
  Handle run = run_program(world, script(R"(echo $$ >"$DIR/pid"; exec sleep 60)"), {},
                           [](const Result<std::string>&) { ADD_FAILURE(); });
  const pid_t child = await_pid();
  run.reset();
  // Even a zombie could be signalled.
  world.await([&] { return kill(child, 0) != 0; });

  EXPECT_EQ(output_of(script(R"(sleep 60 & echo $! >"$DIR/pid"; echo done)")), "done\n");
  const std::string state = fmt::format("/proc/{}/stat", await_pid());
  world.await([&] { return read_file(state).value_or(") Z").contains(") Z"); });
}

TEST_F(Exec, RequestsWaitForTheFirstCredentialAndShareIt) {
  plugin_prints("token: one");
  const Handle other = transport->send({}, {.on_done = [](const Result<Response>&) {}});
  {
    const Handle cancelled = transport->send({}, {});
  }
  EXPECT_EQ(call(), "one");
  world.run_for(24h);
  EXPECT_EQ(call("POST"), "one");
  EXPECT_THAT(world.presented, ElementsAre("one", "one", "one"));
  EXPECT_EQ(runs(), 1);
}

TEST_F(Exec, ACredentialIsReplacedBeforeItExpiresAndWatchesFollow) {
  plugin_prints("token: one, " + expiry(15min));
  EXPECT_EQ(call(), "one");
  std::optional<Result<Response>> end;
  const Handle watch =
      transport->send({}, {.on_data = [](const Piece& /*piece*/) {},
                           .on_done = [&](const Result<Response>& got) { end = got; }});
  plugin_prints("clientCertificateData: c, clientKeyData: two");
  world.run_for(9min + 59s);
  EXPECT_EQ(runs(), 1);
  world.await([&] { return end.has_value(); });
  EXPECT_EQ(end.value().value().status, 200);
  EXPECT_EQ(call(), "two");
}

TEST_F(Exec, TheOldCredentialServesWhileARefreshFailsUntilItExpires) {
  plugin_prints("token: one, " + expiry(15min));
  EXPECT_EQ(call(), "one");
  plugin_does("exec sleep 60");
  world.run_for(14min);
  EXPECT_EQ(call("POST"), "one");
  world.run_for(2min);
  plugin_does("exit 1");
  EXPECT_THAT(call(), HasSubstr("exec plugin sh "));
  world.run_for(1min);
  plugin_prints("token: two");
  EXPECT_EQ(call(), "two");
}

TEST_F(Exec, ARefusedRequestGoesAgainWithANewCredential) {
  plugin_prints("token: one");
  EXPECT_EQ(call(), "one");
  world.refused = {"one"};
  plugin_prints("token: two");
  EXPECT_EQ(call(), "two");
  EXPECT_THAT(world.presented, ElementsAre("one", "one", "two"));
}

TEST_F(Exec, APluginWhoseCredentialsAreRefusedIsNotRunForEveryRequest) {
  plugin_prints("token: one");
  world.refused = {"one"};
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(call(), "exec plugin sh gave a credential that the server refuses: Unauthorized");
  }
  EXPECT_EQ(runs(), 1);
  world.refused.clear();
  world.run_for(1s);
  EXPECT_EQ(call(), "one");
}

TEST_F(Exec, AWriteIsNotHeldBackByAPluginThatHangs) {
  plugin_does("exec sleep 60");
  std::vector<std::string> errors;
  const Receiver note{
      .on_done = [&](const Result<Response>& got) { errors.push_back(got.error().message); }};
  const Handle read = transport->send({}, note);
  const Handle write = transport->send({.method = "POST"}, note);
  world.run_for(2s);
  EXPECT_THAT(errors, ElementsAre("exec plugin sh gave no credential in time for a write"));
  world.run_for(19s);
  EXPECT_EQ(errors.back(), "exec plugin sh did not finish within 20s");
}

TEST_F(Exec, BadOutputIsNamedAndNeverQuoted) {
  const std::pair<const char*, const char*> cases[] = {
      {"s3cret: 1, s3cret: 2", "did not print an ExecCredential"},
      {"", "printed neither a token nor a client certificate"},
      {"clientKeyData: s3cret", "printed only one of clientCertificateData and clientKeyData"},
      {"token: \"s3cret\\x0a\"", "printed a token with control characters"},
      {"token: t, expirationTimestamp: s3cret",
       "printed an expirationTimestamp that is not RFC 3339"},
  };
  for (const auto& [status, want] : cases) {
    plugin_prints(status);
    EXPECT_EQ(call(), fmt::format("exec plugin sh {}", want));
    world.run_for(1min);
  }
  plugin_does("echo '{apiVersion: s3cret, kind: ExecCredential}'");
  EXPECT_EQ(
      call(),
      fmt::format("exec plugin sh printed another apiVersion than the kubeconfig's {}", kVersion));
}

}  // namespace
}  // namespace kferry::kube
