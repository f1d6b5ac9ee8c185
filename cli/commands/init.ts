import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { LogbookError } from '../../lambda/errors.js';
import { clusterName } from '../../lambda/log/location.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { explainFileError } from '../../lambda/stores/folder/files.js';
import { expandHome } from '../../lambda/stores/folder/paths.js';
import { projectFiles } from '../project-files.js';
import { note, printJson, printText } from '../terminal.js';

const initFlags = z.object({
  cluster: z
    .array(clusterName)
    .refine(
      (names) => new Set(names).size === names.length,
      'has a name twice. Give each its own, and set its eksName in cdk.json',
    ),
  alarmEmail: z.email('must be one email address').optional(),
  json: z.boolean().default(false),
});

/** A repository may have its own. Each comes with what the user must then do. */
const MAY_EXIST: Record<string, string> = {
  'package.json': 'Install aws-cdk, aws-cdk-lib and constructs too.',
  '.gitignore': 'Add cdk.out/ to it.',
};

export async function run(options: Record<string, unknown>, [given = '']: string[]): Promise<number> {
  const { cluster: clusters, alarmEmail, json } = parseSettings(initFlags, options, asFlag);
  const folder = expandHome(given);
  const files = Object.entries(projectFiles(clusters, alarmEmail));
  const existing = files.map(([name]) => name).filter((name) => existsSync(join(folder, name)));
  const inTheWay = existing.filter((name) => !(name in MAY_EXIST));
  if (inTheWay.length > 0) {
    throw new LogbookError(
      `${folder} already has ${inTheWay.join(', ')}, so nothing was written. Choose another folder. To add a cluster to a project, copy an entry in its cdk.json.`,
    );
  }

  const written = files.filter(([name]) => !existing.includes(name));
  try {
    mkdirSync(folder, { recursive: true });
    for (const [name, text] of written) writeFileSync(join(folder, name), text, { flag: 'wx' });
  } catch (error) {
    throw explainFileError(error, 'write', folder);
  }
  for (const name of existing) note(`${name} is left as it is. ${MAY_EXIST[name]}`);
  if (alarmEmail === undefined) note('The alarms will notify nobody. Set alarmEmail or alarmTopicArn in cdk.json.');
  if (json) printJson({ folder, files: written.map(([name]) => name) });
  else
    for (const line of [
      `Wrote ${folder}, whose cdk.json has every setting. There, run:`,
      '  npm install <the tarball or git URL of kube-logbook>',
      '  npx cdk deploy --all',
    ])
      printText(line);
  return 0;
}
