import { Command, Option } from 'commander';
import { SAVED_QUERIES } from '../lambda/catalog/saved-queries.js';
import { login } from '../lambda/stores/aws/login.js';
import manifest from '../package.json' with { type: 'json' };

type Run = (options: Record<string, unknown>, operands: string[]) => Promise<number>;

/** A command's code is loaded only when it runs, which keeps `--help` quick. */
const COMMANDS = {
  collect: () => import('./commands/collect.js'),
  status: () => import('./commands/status.js'),
  verify: () => import('./commands/verify.js'),
  compact: () => import('./commands/compact.js'),
  events: () => import('./commands/events.js'),
  summary: () => import('./commands/summary.js'),
  trends: () => import('./commands/trends.js'),
  mcp: () => import('./commands/mcp.js'),
  query: () => import('./commands/query.js'),
  report: () => import('./commands/report.js'),
  forward: () => import('./commands/forward.js'),
  silence: () => import('./commands/silence.js'),
  import: () => import('./commands/import.js'),
  redact: () => import('./commands/redact.js'),
  doctor: () => import('./commands/doctor.js'),
  init: () => import('./commands/init.js'),
  use: () => import('./commands/use.js'),
} satisfies Record<string, () => Promise<{ run: Run }>>;

const archive = (): Option =>
  new Option(
    '--archive <where>',
    'a folder or s3://bucket/prefix (default: $KUBE_LOGBOOK_ARCHIVE, else what "use" saved, else your data folder)',
  );
const from = (): Option =>
  new Option('--from <name>', 'a deployed cluster or archive, in place of --archive, --table and --cluster').conflicts(
    'archive',
  );
const table = (): Option => new Option('--table <name>', "the DynamoDB table of a bucket's checkpoints");
const anyCluster = (): Option => new Option('--cluster <name>', 'only this cluster (default: every one)');
const rules = (): Option => new Option('--rules <file>', 'what to include, exclude and redact, in YAML');
const allVersions = (): Option => new Option('--all-versions', 'every version of an Event, and not just its latest');
const baseline = (): Option =>
  new Option('--baseline <duration>', 'how much time before the range tells what is usual (default: up to 28d)');
const json = (): Option => new Option('--json', 'print JSON');

export function createProgram(): Command {
  const program = new Command('kube-logbook')
    .description("Keeps a Kubernetes cluster's Events, each version once, in a folder or in S3.")
    .version(manifest.version)
    .showHelpAfterError('Add --help for the usage.')
    .exitOverride();
  const add = (name: keyof typeof COMMANDS, description: string): Command =>
    program
      .command(name)
      .description(description)
      .action(async function (this: Command) {
        login.provider = (settings) => async (request) => (await import('./aws-login.js')).logIn(settings, request);
        const options = takesArchive(this) ? await (await import('./from.js')).applyFrom(this) : this.opts();
        process.exitCode = await (await COMMANDS[name]()).run(options, this.args);
      });

  add('init', 'write a CDK project from which a team deploys, with every setting in its cdk.json')
    .argument('<folder>', 'where to write it')
    .requiredOption('--cluster <name>', 'a cluster to collect. Repeat it for more', (name, earlier: string[] = []) => [
      ...earlier,
      name,
    ])
    .option('--alarm-email <address>', 'who gets the alarms')
    .addOption(json());

  withCollectFlags(add('collect', 'archive the Events that are new since the last run'));

  withArchiveFlags(add('status', "show each cluster's lag, batches and gaps"));

  withArchiveFlags(add('verify', 'check that no batch is missing, damaged or repeated'));

  add('compact', 'write each closed day as Parquet, for quick answers over months')
    .addOption(anyCluster())
    .addOption(archive())
    .addOption(json());

  withFilterFlags(add('events', 'show archived Events, as "kubectl events" does'))
    .addOption(allVersions())
    .option('--columns <names>', 'only these columns, such as last_seen,workload,reason,message')
    .option('--tail <count>', 'only the newest so many')
    .addOption(new Option('-w, --watch', 'go on to show new ones as they are archived').conflicts(['until', 'athena']))
    .option('-o, --output <format>', 'table, wide, json, ndjson or csv (default: table)');

  withFilterFlags(add('summary', 'show what is broken, since when, and what changed just before'))
    .addOption(baseline())
    .option('--all', 'every group of warnings and every change, and not just one screen')
    .option('--fail-on <statuses>', 'exit 3 for such a finding, and 4 if it cannot tell, such as new,worse,recent')
    .option('--wait <duration>', 'wait so long for the archive to cover the range')
    .addOption(table())
    .option('-o, --output <format>', 'table, markdown or json (default: table)');

  withFilterFlags(add('trends', 'count warnings by day or week, over four weeks unless --since says otherwise'))
    .option('--by <names>', 'any of cluster, namespace, workload, reason, node and labels.<key> (default: namespace)')
    .option('--per <period>', 'day or week, in UTC (default: day, up to five weeks)')
    .option('-o, --output <format>', 'table, markdown, json, ndjson or csv (default: table)');

  withReaderFlags(add('query', "run SQL on Athena's tables and views"))
    .argument('[sql]', 'a query of events, occurrences, events_raw or gaps')
    .option('--name <saved>', `run a saved query: ${SAVED_QUERIES.map(({ name }) => name).join(', ')}`)
    .option('--like <pattern>', "a saved query's workload or node, with % for any text (default: %)")
    .option('-o, --output <format>', 'table, json, ndjson or csv (default: table)');

  withFilterFlags(add('report', 'write one HTML file to attach to a postmortem'))
    .addOption(allVersions())
    .addOption(baseline())
    .requiredOption('--out <file>', 'the file to write, such as incident.html');

  add('mcp', 'serve the archive to an assistant, over the Model Context Protocol on stdio')
    .addOption(anyCluster())
    .addOption(archive())
    .addOption(table())
    .option('--athena [workgroup]', 'run its questions in Athena')
    .option('--timeout <duration>', 'the limit of each call (default: 50s)')
    .option('--memory-mb <number>', 'the limit of each call (default: 1024)');

  withArchiveFlags(withForwardFlags(add('forward', 'send alerts and Events from the archive, as a routes file says')));

  const ofNewSilence = ['namespace', 'for', 'reason', 'duration', 'comment'];
  add('silence', 'hold alerts back for a while, as during an upgrade')
    .option('--cluster <name>', 'the cluster (default: the only one, or for --list and --end every one)')
    .option('-n, --namespace <names>', 'only these namespaces, such as shop,pay')
    .option('--for <kind/name>', 'only this object and what it made or ran, such as deploy/web or node/node-a')
    .option('--reason <reasons>', 'only these reasons, such as BackOff,Unhealthy')
    .option('--duration <duration>', 'for how long from now, such as 2h')
    .option('--comment <text>', 'why, for others to read')
    .addOption(new Option('--list', 'show the silences that are in force').conflicts([...ofNewSilence, 'end']))
    .addOption(new Option('--end <id>', 'end this silence now').conflicts(ofNewSilence))
    .addOption(archive())
    .addOption(table())
    .addOption(json());

  add('import', "archive Events from kubectl's output or another exporter's log")
    .argument('<file...>', 'JSON, YAML or a log, gzipped or not; - is stdin')
    .option('--cluster <name>', 'the cluster that they came from (required, unless --from names one)')
    .option('--labels <keys>', "keep these labels, and the owner, where an exporter's log has them")
    .addOption(archive())
    .addOption(rules())
    .addOption(json());

  withArchiveFlags(
    add('redact', 'take a leaked secret back out of the archive. It cannot be undone')
      .addOption(
        new Option('--text-file <file>', 'the texts to take out, one on each line').conflicts(['pattern', 'rules']),
      )
      .addOption(new Option('--pattern <regex>', 'or what to take out, in RE2 syntax').conflicts('rules'))
      .option('--rules <file>', "or a rules file's redaction, with the default redaction")
      .option('--since <time>', 'only records from then on, such as 30d (default: all)')
      .option('--until <time>', 'only records until then')
      .option('--athena [workgroup]', "also delete Athena's results that hold it (default: with --from)")
      .addOption(new Option('--dry-run', 'show the counts and masked examples, and change nothing').conflicts('yes'))
      .option('--yes', 'do not ask'),
  );

  withCollectFlags(
    add('doctor', 'check what collect needs, or with --from prove a deployment. It changes nothing').option(
      '--routes <file>',
      "check this routes file and its destinations' values too",
    ),
  );

  add('use', 'save a deployment as the default, or show it and what else is deployed')
    .argument('[name]', "a cluster's or an archive's name")
    .option('--profile <name>', 'the AWS profile to save with it (default: $AWS_PROFILE)')
    .option('--region <region>', 'the AWS region that it is in (default: the current one)')
    .option('--clear', 'forget the default')
    .addOption(json());

  for (const command of program.commands.filter(takesArchive)) command.addOption(from());
  for (const command of program.commands) addOtherJsonFlag(command);
  return program;
}

/** Whichever of `--json` and `-o json` a command has, the other means the same. */
function addOtherJsonFlag(command: Command): void {
  const has = (flag: string): boolean => command.options.some(({ long }) => long === flag);
  if (has('--output')) command.addOption(new Option('--json', 'the same as -o json').implies({ output: 'json' }));
  else if (has('--json'))
    command.addOption(
      new Option('-o, --output <format>', 'the same as --json').choices(['json']).implies({ json: true }),
    );
}

function takesArchive({ options }: Command): boolean {
  return options.some(({ long }) => long === '--archive');
}

function withArchiveFlags(command: Command): void {
  command.addOption(anyCluster()).addOption(archive()).addOption(table()).addOption(json());
}

function withReaderFlags(command: Command): Command {
  return command
    .addOption(anyCluster())
    .addOption(archive())
    .option(
      '--since <time>',
      '2h, 2w, 03:00, 2026-12-24, "2026-12-24 22:30" or RFC 3339 (default: all of a folder, 24h of a bucket)',
    )
    .option('--until <time>', 'likewise; a bare date means the end of that day')
    .option('-l, --selector <selector>', 'only Events whose object has these labels, such as team=shop,tier!=test')
    .option(
      '--athena [workgroup]',
      "run in Athena, not on this machine (default: the workgroup of the archive's stack)",
    );
}

function withFilterFlags(command: Command): Command {
  return withReaderFlags(command)
    .option('-n, --namespace <names>', 'only these namespaces, such as shop,pay')
    .addOption(new Option('-A, --all-namespaces', 'the default, accepted as kubectl has it').conflicts('namespace'))
    .option('--for <kind/name>', 'only this object and what it made or ran, such as deploy/web or node/node-a')
    .option('--types <types>', 'only these types, such as Warning')
    .option('--reason <reasons>', 'only these reasons, such as BackOff,Unhealthy')
    .option('--grep <text>', 'only messages that hold this text, in any case');
}

function withCollectFlags(command: Command): void {
  command
    .option('--kubeconfig <file>', 'the kubeconfig (default: $KUBECONFIG, else ~/.kube/config)')
    .option('--context <name>', 'the context in it (default: the current one)')
    .option('--cluster <name>', "the cluster's name in the archive (default: from the context's name)")
    .addOption(archive())
    .addOption(table())
    .option('-n, --namespace <name>', 'only this namespace, which needs a Role and no ClusterRole')
    .option('--mode <mode>', 'follow spares a large cluster the list of every Event in each run (default: list)')
    .option('--start-from <where>', 'oldest or now: where the first run starts (default: oldest)')
    .option('--event-ttl <duration>', 'how long the cluster keeps an Event (default: 1h)')
    .addOption(rules())
    .option('--enrich', "look up the owner, node and exit reason of each Event's object (needs rbac-enrich.yaml)")
    .option('--labels <keys>', 'also keep these labels, such as team,app.kubernetes.io/*. It turns --enrich on')
    .option('--every <duration>', 'run again at this interval, such as 1m, until Ctrl-C')
    .option('--timeout <duration>', 'end each run by then, and leave what it has not read to the next (default: none)')
    .option('--cluster-replaced', 'the cluster was rebuilt: record a gap, and go on under the same name')
    .addOption(json());
}

function withForwardFlags(command: Command): Command {
  const alone = (flag: string, description: string, others: string[]): Option =>
    new Option(flag, description).conflicts(others);
  return command
    .requiredOption('--routes <file>', 'what to send where, in YAML')
    .option('--every <duration>', 'run again at this interval, such as 1m, until Ctrl-C')
    .option('--since <time>', 'where a new destination or a backtest starts, such as 2h or 30d (default: at the end)')
    .option('--until <time>', 'where a backtest ends (default: now)')
    .addOption(alone('--backtest', 'send and store nothing, and list the alerts that would have been sent', ['every']))
    .addOption(alone('--test', 'send one message to each destination', ['backtest', 'every', 'since', 'until']));
}
