// kferry-worker-agent: admits the copies that a hub sends, under this cluster's own quota.
#include "common/daemon/daemon.h"
#include "worker-agent/agent.h"

int main(int argc, char** argv) {
  return kferry::daemon::run(
      {.name = "kferry-worker-agent",
       .summary = "Queues and admits jobs on a worker cluster, a hub's and its own alike.",
       .extend = kferry::agent::start},
      argc, argv);
}
