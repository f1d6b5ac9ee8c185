import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { launch } from './cli.js';
import { scratchFolder } from './scratch.js';

/** With these, the CDK's command and the app ask nobody but `url`. By default, nothing listens there. */
export const loopback = (url = 'http://127.0.0.1:9') => ({
  AWS_ENDPOINT_URL: url.replace('127.0.0.1', 'localhost'),
  CDK_S3_FORCE_PATH_STYLE: 'true',
  CDK_DISABLE_VERSION_CHECK: 'true',
});

/** moto fails an update that keeps a parameter's previous value. */
export const DEPLOY = ['deploy', '--require-approval', 'never', '--method', 'direct', '--no-previous-parameters'];

/** The templates' own suites validate them, which takes seconds in each new process. */
const UNVALIDATED = { CDK_VALIDATION: 'false' };

const APP = ['--import', createRequire(import.meta.url).resolve('tsx'), resolve('infra/app.ts')];

/** The app by itself, with this context. */
export function runApp(context, env = {}) {
  const variables = {
    ...loopback(),
    ...UNVALIDATED,
    CDK_OUTDIR: scratchFolder(),
    CDK_CONTEXT_JSON: JSON.stringify(context),
    ...env,
  };
  return launch(process.execPath, APP, { env: variables }).done;
}

/** A folder whose cdk.json runs the app with no build, which would replace dist under the suite that runs beside it. */
export function cdkProject(context) {
  const folder = scratchFolder();
  const app = [process.execPath, ...APP].map((word) => JSON.stringify(word)).join(' ');
  writeFileSync(join(folder, 'cdk.json'), JSON.stringify({ app, context }));
  const cdk = (args, env) =>
    launch(process.execPath, [resolve('node_modules/aws-cdk/bin/cdk'), ...args, '--no-notices'], {
      cwd: folder,
      env: { ...loopback(), ...UNVALIDATED, ...env },
    }).done;
  return { folder, cdk };
}

/** What earlier releases synthesized for a context, less Glue's tables and the saved queries. */
export const RELEASED = JSON.parse(readFileSync('test/fixtures/released-templates.json', 'utf8'));
