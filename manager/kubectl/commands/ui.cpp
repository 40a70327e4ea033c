// `kubectl kferry ui`: serves the console on loopback until it is interrupted.
#include <thread>

#include "common/base/text.h"
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/console/browser.h"
#include "manager/kubectl/console/routes.h"

namespace kferry::kubectl {
namespace {

void serve_until_interrupted(Session& session, const console::Guard& guard) {
  bool is_interrupted = false;
  const kube::Handle signals = session.loop.on_termination([&] { is_interrupted = true; });
  // A browser sends nobody the part after the #.
  const std::string address =
      fmt::format("http://127.0.0.1:{}/#secret={}", guard.port, guard.secret);
  print(address + "\n");
  print_stderr(
      "The console is at that address until you press Ctrl-C. Whoever has it acts as you.");
  console::BrowserLaunch browser;
  const Result<void> opened = session.options.no_open ? Result<void>() : browser.open(address);
  if (!opened)
    print_stderr(fmt::format("Warning: {}; open the address yourself.", opened.error().message));
  session.loop.run_until([&] { return is_interrupted; });
}

}  // namespace

Result<void> run_ui(Session& session) {
  const std::optional<int64_t> port = parse_integer(session.options.port);
  if (!port || *port < 0 || *port > UINT16_MAX)
    return invalid("--port: expected a number up to 65535, not \"{}\"", session.options.port);
  Options options = session.options;
  options.hub_only = true;
  // The kubeconfig is read again and again, and its owner may switch contexts meanwhile.
  options.context = current_context(options);
  options.ns = session.ns;
  console::Guard guard{.secret = TRY(console::new_secret())};
  console::HubWatcher watcher(options);
  console::Routes routes(options, guard, watcher);
  const std::unique_ptr<serve::HttpServer> server = TRY(serve::HttpServer::listen(
      session.loop, {"127.0.0.1", static_cast<uint16_t>(*port)}, serve::HttpServer::Tls::Off,
      std::bind_front(&console::Routes::handle, &routes)));
  guard.port = server->port();
  std::thread(&console::HubWatcher::run, &watcher).detach();
  serve_until_interrupted(session, guard);
  // The other threads may be waiting for a hub that hangs, and have nothing to save.
  std::_Exit(0);
}

}  // namespace kferry::kubectl
