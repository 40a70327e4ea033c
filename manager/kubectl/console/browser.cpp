#include "manager/kubectl/console/browser.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>
#include <thread>

namespace kferry::kubectl::console {
namespace {

// In a session of its own, so that Ctrl-C ends the console and not the browser.
Result<void> start_detached(std::string program, std::string argument) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  // It would else keep the console's port.
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const std::array<char*, 3> words{program.data(), argument.data(), nullptr};
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, program.c_str(), &files, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return invalid("cannot run {}: {}", program, std::strerror(error));
  std::thread([child] { waitpid(child, nullptr, 0); }).detach();
  return {};
}

}  // namespace

BrowserLaunch::~BrowserLaunch() {
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

Result<void> BrowserLaunch::open(const std::string& address) {
  std::error_code error;
  std::string folder = std::filesystem::temp_directory_path(error) / "kferry-console-XXXXXX";
  if (error) return invalid("there is no temporary folder: {}", error.message());
  // Only its owner may enter it.
  if (mkdtemp(folder.data()) == nullptr)
    return invalid("cannot make {}: {}", folder, std::strerror(errno));
  folder_ = folder;
  const std::string file = folder_ / "open.html";
  std::ofstream page(file);
  page << fmt::format(
      R"(<!doctype html><meta http-equiv="refresh" content="0;url={0}"><a href="{0}">kferry</a>)",
      address);
  if (!page.flush()) return invalid("cannot write {}", file);
  const char* chosen = std::getenv("BROWSER");
  return start_detached(chosen != nullptr && *chosen != '\0' ? chosen : "xdg-open",
                        "file://" + file);
}

}  // namespace kferry::kubectl::console
