import { createInterface } from 'node:readline/promises';
import * as z from 'zod';
import { LogbookError, UsageError } from '../../lambda/errors.js';
import { bucketLocation } from '../../lambda/log/location.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { fileFlag } from '../../lambda/stores/folder/paths.js';
import { athenaSetting, emptyArchiveMessage, isBucket, openStorage, selectClusters } from '../../lambda/stores/open.js';
import { archiveFlags, rangeFlags } from '../flags.js';
import type { FromOptions } from '../from.js';
import type { Copy, Search } from '../redact/copy.js';
import { folderRewriter } from '../redact/folder.js';
import type { Rewriter } from '../redact/rewriter.js';
import { countsOf, redactAll, type Scope, searchAll } from '../redact/run.js';
import { type Secret, secretOfPattern, secretOfRules, secretOfTexts } from '../redact/secret.js';
import { describeCounts, exampleOf, NOT_REACHED, ruleFor } from '../redact/wording.js';
import { note, printJson, printText, showProgressBar } from '../terminal.js';

const redactFlags = archiveFlags.extend({
  ...rangeFlags.shape,
  textFile: fileFlag.optional(),
  pattern: z.string().optional(),
  rules: fileFlag.optional(),
  athena: athenaSetting.optional(),
  dryRun: z.boolean().default(false),
  yes: z.boolean().default(false),
});

type Flags = z.output<typeof redactFlags>;

const MAX_EXAMPLES = 5;
const MAX_NAMED = 10;

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(redactFlags, options, asFlag);
  const { since, until, dryRun, yes, json } = flags;
  const secret = secretOf(flags);
  if (since !== undefined && until !== undefined && since > until)
    throw new UsageError('--since is after --until. Give an earlier time.');
  if (!dryRun && !yes && !process.stdin.isTTY) {
    throw new UsageError(
      'redact cannot be undone, and there is no terminal to ask on. Look with --dry-run, then pass --yes.',
    );
  }
  const storage = await openStorage(flags);
  const clusters = await selectClusters(storage, flags.cluster);
  if (clusters.length === 0) throw new LogbookError(emptyArchiveMessage(storage));
  const scope: Scope = { clusters, athena: flags.athena || (options as FromOptions).deployment?.archive.workgroup };
  const rewriter = await openRewriter(storage.archive.url, flags.table);
  const search: Search = {
    storage,
    rewriter,
    secret,
    range: { since, until },
    clean: new Map(),
    problems: new Set(),
    onProgress: showProgressBar,
  };

  const found = await searchAll(search, scope);
  const linesNotFound = secret.linesNotFound();
  const records = found.flatMap(({ examples = [] }) => examples).slice(0, MAX_EXAMPLES);
  // What stands around a mask could spell the secret once more.
  const examples = records.map((it) => secret.redact(exampleOf(it)));
  const say = json ? note : printText;
  if (!json || !(dryRun || yes)) {
    say(
      found.length + search.problems.size > 0
        ? `Found in ${storage.archive.url}: ${describeCounts(countsOf(found))}.`
        : `Found in no record of ${storage.archive.url}.`,
    );
    for (const example of examples) say(`  ${example}`);
  }
  if (!dryRun && !yes && found.length > 0 && !(await isConfirmed())) throw new LogbookError('nothing was changed.');

  const { cleaned, left, errors } = dryRun
    ? { cleaned: [], left: [], errors: [] }
    : await redactAll(search, scope, found);
  const problems = [...search.problems, ...errors, ...aboutLeft(left)];
  const notReached = [...notSearched(flags, scope), ...NOT_REACHED];
  const rule = flags.rules === undefined ? secret.redact(ruleFor(records, echoable(flags.pattern, secret))) : undefined;
  const notes = [...rewriter.notes];
  if (linesNotFound.length > 0)
    notes.push(
      `Found nowhere: line ${linesNotFound.join(', ')} of ${flags.textFile}. Check its spelling, and any range.`,
    );
  if (json)
    printJson({
      ok: problems.length === 0,
      dryRun,
      ...countsOf(dryRun ? found : cleaned),
      examples,
      problems,
      notes,
      notReached,
      rule,
    });
  else if (dryRun) say('Nothing was changed. To redact it, pass --yes.');
  else printEnd({ cleaned, isClean: problems.length === 0, notReached, rule });
  for (const line of [...notes, ...problems]) note(line);
  return problems.length === 0 ? 0 : 1;
}

function secretOf({ textFile, pattern, rules }: Flags): Secret {
  if (textFile !== undefined) return secretOfTexts(textFile);
  if (pattern !== undefined) return secretOfPattern(pattern);
  if (rules !== undefined) return secretOfRules(rules);
  throw new UsageError('say what to take out, with --text-file, --pattern or --rules.');
}

/** A pattern may spell the secret out. */
function echoable(pattern: string | undefined, { redact }: Secret): string | undefined {
  const plain = pattern?.replace(/\\(\W)|\\b|^\^|\$$/g, '$1');
  return plain !== undefined && redact(plain) === plain ? pattern : undefined;
}

async function openRewriter(url: string, table: string | undefined): Promise<Rewriter> {
  if (!isBucket(url)) return folderRewriter(url);
  const { BucketRewriter } = await import('../redact/bucket.js');
  const { createS3Client } = await import('../../lambda/stores/aws/s3.js');
  const { regionOfArn } = await import('../../lambda/stores/aws/call.js');
  return new BucketRewriter(createS3Client(process.env, regionOfArn(table)), bucketLocation.parse(url));
}

async function isConfirmed(): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    return /^y(es)?$/i.test((await terminal.question('This cannot be undone. Redact it? [y/N] ')).trim());
  } finally {
    terminal.close();
  }
}

function aboutLeft(left: Copy[]): string[] {
  if (left.length === 0) return [];
  const why = left.some(({ kind }) => kind === 'oldVersions')
    ? 'Old versions remain. One under Object Lock can be removed only when its lock ends.'
    : 'Fix any error above. If new Events still bring it, add the rule first.';
  return [
    `It is still in ${describeCounts(countsOf(left))}. ${why} Then run this again.`,
    ...left.slice(0, MAX_NAMED).map(({ where }) => `  ${where}`),
  ];
}

function notSearched({ archive, table, cluster, since, until }: Flags, { athena }: Scope): string[] {
  return [
    cluster !== undefined && `other clusters than ${cluster}`,
    (since ?? until) !== undefined && 'records outside --since and --until',
    isBucket(archive) && athena === undefined && "Athena's results: pass --from or --athena",
    isBucket(archive) &&
      table === undefined &&
      'alerts that an earlier release left in DynamoDB: pass --from or --table',
  ].filter((it) => it !== false);
}

function printEnd({
  cleaned,
  isClean,
  notReached,
  rule,
}: {
  cleaned: Copy[];
  isClean: boolean;
  notReached: string[];
  rule?: string;
}): void {
  if (cleaned.length > 0) printText(`Redacted ${describeCounts(countsOf(cleaned))}.`);
  if (cleaned.length > 0 && isClean) printText('A new search finds it nowhere.');
  for (const line of ['This did not reach:', ...notReached.map((it) => `  - ${it}`)]) printText(line);
  printText(
    rule === undefined
      ? 'Deploy these rules, if the collector lacks them.'
      : `Cover it in the collector's rules, and deploy. A rule to start from: ${rule}`,
  );
  printText('Rotate the secret: anyone who could read the archive may have seen it.');
}
