#include "tools/nodetide/agent/command.hpp"
#include "tools/nodetide/explain/command.hpp"
#include "tools/nodetide/flags/dispatch.hpp"
#include "tools/nodetide/hub/command.hpp"
#include "tools/nodetide/import/command.hpp"
#include "tools/nodetide/plan/command.hpp"
#include "tools/nodetide/replay/command.hpp"
#include "tools/nodetide/run/command.hpp"
#include "tools/nodetide/run/validate.hpp"
#include "tools/nodetide/simulate/command.hpp"

int main(int count, char** values) {
  const nodetide::flags::Program program{
      .run = nodetide::run,
      .check_files = nodetide::check_local_files,
      .subcommands = {
          {"plan", "[-f FILE] [-n NAMESPACE] [--group-rules=FILE] [-o json] [--timeout=1m] [flags]",
           "Say what consolidation, or applying these manifests, would do to a live cluster", nodetide::plan_manifests},
          {"explain",
           "pod/NAMESPACE/NAME | node/NAME | group/NAME [--cluster=NAME] [--server=URL] [--token-file=FILE] [-o json]",
           "Ask a running nodetide why; the default server is http://127.0.0.1:8085", nodetide::ask_explain},
          {"status", "[--cluster=NAME] [--server=URL] [--token-file=FILE] [-o json]",
           "List the groups of a running nodetide", nodetide::ask_status},
          {"agent",
           "--nats-url=URL --cluster-name=NAME [--cluster-labels=KEY=VALUE,...] [--local-fallback-after=1m] "
           "[--nats-{ca,cert,key,nkey,creds}=FILE] [--nats-allow-insecure] [--simulate=FILE] [flags]",
           "Scale a cluster whose decisions are made on a hub", nodetide::run_agent},
          {"hub",
           "--nats-url=URL [--address=HOST:PORT] [--fleet-limits=FILE] [--record=FOLDER] [--nats-replicas=N] "
           "[--nats-{ca,cert,key,nkey,creds}=FILE] [--nats-allow-insecure]",
           "Make the decisions for the agents of many clusters", nodetide::run_hub},
          {"simulate", "FILE [--report=FILE.html] [flags]", "Play a scenario against a simulated cluster and cloud",
           nodetide::simulate},
          {"replay", "FILE... [--verify] [--until=TIME] [--explain=KIND/NAME] [--report=FILE.html] [flags]",
           "Run the core on a recording; or give --what-if, --dump or --anonymize=OUT", nodetide::replay},
          {"import", "FILE... --output=OUT [--group-label=KEY] [--nodes=MIN:MAX:NAME] [flags]",
           "Turn kubectl's output into a recording for replay --what-if", nodetide::import_files},
      }};
  return nodetide::flags::dispatch(program, {values + (count > 0 ? 1 : 0), values + count});
}
