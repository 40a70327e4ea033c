#include "e2e/suite/harness/control.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

#include "common/api/text.h"

namespace kferry::e2e {
namespace {

struct TemporaryFile {
  explicit TemporaryFile(std::string_view name)
      : path(std::filesystem::temp_directory_path() / scoped(name)) {}
  ~TemporaryFile() { ::unlink(path.c_str()); }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  std::filesystem::path path;
};

Result<pid_t> spawn(std::vector<std::string> words, const std::filesystem::path& output) {
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, 1, output.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
  posix_spawn_file_actions_adddup2(&files, 1, 2);
  // A daemon that inherited the suite's sockets would keep them open.
  posix_spawn_file_actions_addclosefrom_np(&files, 3);
  // The loop ignores SIGPIPE, which a shell script could not undo.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return invalid("cannot run {}: {}", words[0], std::strerror(error));
  return child;
}

Result<void> try_control(std::vector<std::string> words) {
  words.insert(words.begin(), settings()->control);
  const TemporaryFile output("control.log");
  const Result<pid_t> child = spawn(words, output.path);
  if (!child) return std::unexpected(child.error());
  int status = -1;
  while (waitpid(*child, &status, WNOHANG) == 0) pause(10ms);
  if (status == 0) return {};
  return invalid("{} failed:\n{}", join(words, " "), kube::read_file(output.path).value_or(""));
}

void require(const Result<void>& outcome, Where where) {
  if (!outcome) fail(outcome.error().message, where);
}

}  // namespace

Daemon::~Daemon() {
  attempt([this] {
    if (frozen_ && !stopped_) thaw();
    if (role_ != Role::Installed || (reconfigured_ && !stopped_)) stop();
  });
  attempt([this] {
    if (stopped_ && role_ == Role::Installed) start();
  });
}

std::vector<std::string> Daemon::command(std::string action) const {
  constexpr std::array kParts{"daemon", "replica", "second-hub"};
  return {kParts.at(static_cast<size_t>(role_)), cluster_, std::move(action)};
}

void Daemon::stop(Where where) {
  stopped_ = true;
  require(try_control(command("stop")), where);
}

void Daemon::kill(Where where) {
  stopped_ = true;
  require(try_control(command("kill")), where);
}

void Daemon::freeze(Where where) {
  frozen_ = true;
  require(try_control(command("freeze")), where);
}

void Daemon::thaw(Where where) {
  frozen_ = false;
  require(try_control(command("thaw")), where);
}

void Daemon::start(std::string_view extra_config, Where where) {
  require(try_start(extra_config), where);
}

Result<void> Daemon::try_start(std::string_view extra_config) {
  if (!stopped_) return invalid("the daemon of {} is running already", cluster_);
  std::vector<std::string> words = command("start");
  const TemporaryFile config("config.yaml");
  reconfigured_ = !extra_config.empty();
  if (reconfigured_) {
    std::ofstream(config.path) << extra_config << '\n';
    words.push_back(config.path);
  }
  Result<void> outcome = try_control(std::move(words));
  stopped_ = !outcome;
  return outcome;
}

ApiServer::~ApiServer() {
  attempt([this] { restore(); });
}

void ApiServer::stop(Where where) {
  remedy_ = "start";
  require(try_control({"apiserver", cluster_, "stop"}), where);
}

void ApiServer::freeze(Where where) {
  remedy_ = "thaw";
  require(try_control({"apiserver", cluster_, "freeze"}), where);
}

void ApiServer::restore(Where where) {
  if (remedy_.empty()) return;
  require(try_control({"apiserver", cluster_, std::exchange(remedy_, "")}), where);
}

}  // namespace kferry::e2e
